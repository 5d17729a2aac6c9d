import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.api.spec.FlinkDeploymentSpec;
import org.apache.flink.kubernetes.operator.api.spec.KubernetesDeploymentMode;
import org.apache.flink.kubernetes.operator.api.utils.SpecUtils;
import org.apache.flink.kubernetes.operator.config.FlinkConfigManager;
import org.apache.flink.kubernetes.operator.reconciler.diff.ReflectiveDiffBuilder;
import org.apache.flink.kubernetes.operator.validation.DefaultValidator;

/**
 * Puts questions to the operator's own classes. Each line is one JSON object, and gets one line as its answer.
 *
 * <p>{"old": SPEC, "new": SPEC} is answered with the type of the difference, such as IGNORE or UPGRADE.
 *
 * <p>{"deployment": OBJECT}, or the same with "sessionJob": OBJECT, is answered with VALID or the validator's reason.
 *
 * <p>What the operator cannot deserialize is answered with UNREADABLE.
 */
class Operator {
    static final ObjectMapper JSON = new ObjectMapper();
    // The operator logs to standard output, which must hold only the answers.
    static final PrintStream ANSWERS = System.out;

    static {
        System.setOut(System.err);
    }

    static final DefaultValidator VALIDATOR = new DefaultValidator(new FlinkConfigManager(new Configuration()));

    public static void main(String[] args) {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        input.lines().forEach(line -> ANSWERS.println(answer(line).replaceAll("\\s+", " ")));
        // The operator's configuration manager leaves a thread running.
        System.exit(0);
    }

    static String answer(String line) {
        try {
            JsonNode question = JSON.readTree(line);
            return question.has("old") ? difference(question) : verdict(question);
        } catch (java.io.IOException unreadable) {
            return "UNREADABLE";
        }
    }

    /** The operator keeps the spec that it last acted on as text, so the old one takes that round trip too. */
    static String difference(JsonNode question) throws java.io.IOException {
        var stored = new FlinkDeployment();
        stored.setSpec(JSON.treeToValue(question.get("old"), FlinkDeploymentSpec.class));
        stored.getMetadata().setGeneration(1L);
        stored.setStatus(new org.apache.flink.kubernetes.operator.api.status.FlinkDeploymentStatus());
        String text = SpecUtils.writeSpecWithMeta(stored.getSpec(), stored);
        var before = SpecUtils.deserializeSpecWithMeta(text, FlinkDeploymentSpec.class).getSpec();
        var after = JSON.treeToValue(question.get("new"), FlinkDeploymentSpec.class);
        var mode = KubernetesDeploymentMode.getDeploymentMode(before);
        return new ReflectiveDiffBuilder<>(mode, before, after).build().getType().name();
    }

    static String verdict(JsonNode question) throws java.io.IOException {
        var deployment = JSON.treeToValue(question.get("deployment"), FlinkDeployment.class);
        var sessionJob = JSON.treeToValue(question.get("sessionJob"), FlinkSessionJob.class);
        try {
            var refusal = sessionJob == null
                    ? VALIDATOR.validateDeployment(deployment)
                    : VALIDATOR.validateSessionJob(sessionJob, Optional.of(deployment));
            return refusal.orElse("VALID");
        } catch (RuntimeException thrown) {
            return thrown.toString();
        }
    }
}
