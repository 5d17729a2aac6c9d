import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.configuration.*;

/**
 * Reads a text as an option of some type. A question is `yaml` or `legacy`, the type, and the text in hexadecimal.
 * The answer is the value, with any text in hexadecimal, or "-" for a refusal.
 */
class Values {
    enum Mode { EXACTLY_ONCE, ClusterIP }

    public static void main(String[] args) throws Exception {
        for (String line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
            String[] words = line.split(" ", -1);
            Configuration configuration = empty(words[0].equals("yaml"));
            configuration.setString("key", new String(HexFormat.of().parseHex(words[2]), StandardCharsets.UTF_8));
            ConfigOption<?> option = option(words[1]);
            try {
                System.out.println(show(configuration.get(option)));
            } catch (IllegalArgumentException refusal) {
                System.out.println("-");
            }
        }
    }

    /** Only 1.19 and 1.20 have both syntaxes. */
    static Configuration empty(boolean isYaml) throws Exception {
        for (var constructor : Configuration.class.getConstructors()) {
            if (List.of(constructor.getParameterTypes()).equals(List.of(boolean.class))) {
                return (Configuration) constructor.newInstance(isYaml);
            }
        }
        return new Configuration();
    }

    static ConfigOption<?> option(String type) {
        ConfigOptions.OptionBuilder key = ConfigOptions.key("key");
        return switch (type) {
            case "boolean" -> key.booleanType().noDefaultValue();
            case "integer" -> key.intType().noDefaultValue();
            case "long" -> key.longType().noDefaultValue();
            case "float" -> key.floatType().noDefaultValue();
            case "double" -> key.doubleType().noDefaultValue();
            case "duration" -> key.durationType().noDefaultValue();
            case "size" -> key.memoryType().noDefaultValue();
            case "enum" -> key.enumType(Mode.class).noDefaultValue();
            case "map" -> key.mapType().noDefaultValue();
            case "texts" -> key.stringType().asList().noDefaultValue();
            case "maps" -> key.mapType().asList().noDefaultValue();
            default -> throw new IllegalStateException(type);
        };
    }

    static String show(Object value) {
        if (value instanceof Duration duration) return duration.getSeconds() + "." + duration.getNano();
        if (value instanceof MemorySize size) return String.valueOf(size.getBytes());
        if (value instanceof Double number) return number.isNaN() ? "NaN" : Long.toHexString(Double.doubleToLongBits(number));
        if (value instanceof String text) return HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8));
        if (value instanceof List<?> items) return items.stream().map(Values::show).collect(Collectors.joining(",", "[", "]"));
        if (value instanceof Map<?, ?> map) {
            Map<String, String> sorted = new TreeMap<>();
            map.forEach((key, item) -> sorted.put(show(key), show(item)));
            return sorted.entrySet().stream().map(Object::toString).collect(Collectors.joining(",", "{", "}"));
        }
        return value instanceof Number || value instanceof Boolean ? "=" + value : "other";
    }
}
