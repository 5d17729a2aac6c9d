import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.KubernetesClusterClientFactory;

/**
 * Says whether Flink accepts a memory configuration, through the call that the operator makes before it deploys.
 * A question is KEY=VALUE pairs between tabs. The answer is "ok", or what Flink threw.
 */
class Memory {
    public static void main(String[] args) {
        new BufferedReader(new InputStreamReader(System.in)).lines().map(Memory::answer).forEach(System.out::println);
    }

    static String answer(String question) {
        var configuration = new Configuration();
        for (var pair : question.split("\t")) {
            var keyAndValue = pair.split("=", 2);
            configuration.setString(keyAndValue[0], keyAndValue[1]);
        }
        try {
            new KubernetesClusterClientFactory().getClusterSpecification(configuration);
            return "ok";
        } catch (RuntimeException refusal) {
            return refusal.toString().replace('\n', ' ');
        }
    }
}
