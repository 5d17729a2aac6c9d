import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.function.Supplier;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.kubernetes.shaded.io.fabric8.kubernetes.api.model.Quantity;

/**
 * Reads each line in three ways: as a Flink size, as a quantity, and as a quantity that is printed and then read as a
 * Flink size, which is the operator's second try at `resource.memory`. Each answer is in bytes, or "-" for a refusal.
 */
class Sizes {
    public static void main(String[] args) {
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(text -> System.out.println(String.join(" ",
                attempt(() -> MemorySize.parse(text).getBytes()),
                attempt(() -> amount(text).setScale(0, RoundingMode.UP).toPlainString()),
                attempt(() -> MemorySize.parse(amount(text).toString()).getBytes()))));
    }

    static BigDecimal amount(String text) {
        return Quantity.parse(text).getNumericalAmount();
    }

    static String attempt(Supplier<Object> read) {
        try {
            return read.get().toString();
        } catch (IllegalArgumentException refusal) {
            return "-";
        }
    }
}
