import java.io.DataInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Prints every option that the jars in its arguments declare, one a line: `option`, the class, the key, the type,
 * whether it is deprecated, and its other names. Then it prints `text` and each constant that looks like a key.
 */
class Options {
    static final String DESCRIPTOR = "Lorg/apache/flink/configuration/ConfigOption;";

    public static void main(String[] jars) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String jar : jars) urls.add(Path.of(jar).toUri().toURL());
        ClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        Set<String> texts = new TreeSet<>();
        for (String path : jars) {
            try (JarFile jar = new JarFile(path)) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    String name = entry.getName();
                    if (!name.matches("org/apache/flink/.*\\.class") || name.contains("/shaded/")) continue;
                    Set<String> constants = constants(jar.getInputStream(entry).readAllBytes(), texts);
                    if (constants.contains(DESCRIPTOR)) print(loader, name.replace(".class", "").replace('/', '.'));
                }
            }
        }
        texts.forEach(text -> System.out.println("text\t" + text));
        // A class may have started a thread.
        System.exit(0);
    }

    /** The texts of a class's constant pool. Those that are literals and look like a key are added to `keys`. */
    static Set<String> constants(byte[] bytes, Set<String> keys) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        in.skipBytes(8);
        String[] pool = new String[in.readUnsignedShort()];
        List<Integer> literals = new ArrayList<>();
        for (int index = 1; index < pool.length; index++) {
            switch (in.readUnsignedByte()) {
                case 1 -> pool[index] = in.readUTF();
                case 8 -> literals.add(in.readUnsignedShort());
                case 7, 16, 19, 20 -> in.skipBytes(2);
                case 15 -> in.skipBytes(3);
                case 5, 6 -> {
                    in.skipBytes(8);
                    index++;
                }
                default -> in.skipBytes(4);
            }
        }
        literals.stream().map(index -> pool[index]).filter(text -> text.matches("[a-z][\\w.-]+")).forEach(keys::add);
        return new HashSet<>(Arrays.asList(pool));
    }

    static void print(ClassLoader loader, String name) throws ReflectiveOperationException {
        try {
            Class<?> type = Class.forName(name, false, loader);
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) || !field.getType().descriptorString().equals(DESCRIPTOR)) continue;
                field.setAccessible(true);
                Object option = field.get(null);
                List<String> others = new ArrayList<>();
                for (Object other : (Iterable<?>) call(option, "fallbackKeys")) others.add((String) call(other, "getKey"));
                boolean deprecated = field.isAnnotationPresent(Deprecated.class) || type.isAnnotationPresent(Deprecated.class);
                System.out.println(String.join("\t", "option", name, (String) call(option, "key"), type(option),
                        String.valueOf(deprecated), String.join(" ", others)));
            }
        } catch (LinkageError missing) {
            System.err.println("skipped " + name + ": " + missing);
        }
    }

    static String type(Object option) throws ReflectiveOperationException {
        Class<?> type = (Class<?>) call(option, "getClazz");
        String name = type.getSimpleName().toLowerCase().replace("memorysize", "size").replace("string", "text");
        if (type.isEnum()) {
            List<String> values = new ArrayList<>();
            for (Object value : type.getEnumConstants()) values.add(value.toString());
            name = "enum " + String.join("|", values);
        }
        return ((boolean) call(option, "isList") ? "list " : "") + name;
    }

    static Object call(Object object, String name) throws ReflectiveOperationException {
        Method method = object.getClass().getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(object);
    }
}
