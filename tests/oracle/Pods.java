import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.configuration.*;
import org.apache.flink.kubernetes.KubernetesClusterClientFactory;
import org.apache.flink.kubernetes.kubeclient.FlinkKubeClient;
import org.apache.flink.kubernetes.kubeclient.FlinkPod;
import org.apache.flink.kubernetes.kubeclient.KubernetesJobManagerSpecification;
import org.apache.flink.kubernetes.kubeclient.factory.KubernetesJobManagerFactory;
import org.apache.flink.kubernetes.kubeclient.parameters.KubernetesJobManagerParameters;
import org.apache.flink.kubernetes.kubeclient.resources.KubernetesPod;
import org.apache.flink.kubernetes.operator.api.spec.FlinkDeploymentSpec;
import org.apache.flink.kubernetes.operator.api.spec.KubernetesDeploymentMode;
import org.apache.flink.kubernetes.operator.config.FlinkConfigBuilder;
import org.apache.flink.kubernetes.operator.kubeclient.factory.StandaloneKubernetesJobManagerFactory;
import org.apache.flink.kubernetes.operator.kubeclient.factory.StandaloneKubernetesTaskManagerFactory;
import org.apache.flink.kubernetes.operator.kubeclient.parameters.StandaloneKubernetesJobManagerParameters;
import org.apache.flink.kubernetes.operator.kubeclient.parameters.StandaloneKubernetesTaskManagerParameters;
import org.apache.flink.kubernetes.operator.utils.FlinkUtils;
import org.apache.flink.kubernetes.shaded.io.fabric8.kubernetes.api.model.Pod;
import org.apache.flink.kubernetes.shaded.io.fabric8.kubernetes.client.utils.Serialization;
import org.apache.flink.kubernetes.utils.Constants;
import org.apache.flink.kubernetes.utils.KubernetesUtils;

/**
 * Builds what the operator would create for a FlinkDeployment, with its own classes and no cluster.
 *
 * <p>Each line is {"name", "namespace", "spec", "defaults": the text of the operator's flink-conf.yaml}. Its answer is
 * {"objects": [...]}, with the number of "taskManagers" if it is fixed, or else {"error"}. A native cluster's TaskManagers are
 * not among the objects: TaskManagerPod.java builds one from the ConfigMaps.
 */
class Pods {
    static final ObjectMapper JSON = new ObjectMapper();
    // The operator logs to standard output, which must hold only the answers.
    static final PrintStream ANSWERS = new PrintStream(System.out, false, StandardCharsets.UTF_8);

    /** Flink asks its client only to read a template. */
    static final FlinkKubeClient CLIENT = (FlinkKubeClient) Proxy.newProxyInstance(
            Pods.class.getClassLoader(), new Class<?>[] {FlinkKubeClient.class}, (proxy, method, arguments) -> {
                try (InputStream file = new FileInputStream((File) arguments[0])) {
                    return new KubernetesPod(Serialization.unmarshal(file, Pod.class));
                }
            });

    public static void main(String[] args) throws Exception {
        System.setOut(System.err);
        Path confDir = Files.createTempDirectory("conf");
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            try {
                ANSWERS.println(answer(JSON.readTree(line), confDir));
            } catch (Exception thrown) {
                ANSWERS.println(JSON.createObjectNode().put("error", thrown.toString()));
            }
        }
        ANSWERS.flush();
    }

    static ObjectNode answer(JsonNode question, Path confDir) throws Exception {
        Files.writeString(confDir.resolve("flink-conf.yaml"), question.get("defaults").asText());
        var spec = JSON.treeToValue(question.get("spec"), FlinkDeploymentSpec.class);
        var built = FlinkConfigBuilder.buildFrom(
                question.get("namespace").asText(),
                question.get("name").asText(),
                spec,
                GlobalConfiguration.loadConfiguration(confDir.toString()));

        // The reconciler does this, and then hands the options to Flink as text.
        if (spec.getJob() != null && spec.getJob().getInitialSavepointPath() != null) {
            built.setString("execution.savepoint.path", spec.getJob().getInitialSavepointPath());
        }
        var conf = Configuration.fromMap(built.toMap());
        // Both cluster descriptors do this before they call the factories.
        KubernetesUtils.checkAndUpdatePortConfigOption(conf, BlobServerOptions.PORT, Constants.BLOB_SERVER_PORT);
        KubernetesUtils.checkAndUpdatePortConfigOption(conf, TaskManagerOptions.RPC_PORT, Constants.TASK_MANAGER_RPC_PORT);
        KubernetesUtils.checkAndUpdatePortConfigOption(conf, RestOptions.BIND_PORT, Constants.REST_PORT);

        var sizes = new KubernetesClusterClientFactory().getClusterSpecification(conf);
        var answer = JSON.createObjectNode();
        List<Object> objects = new ArrayList<>();
        KubernetesJobManagerSpecification jobManager;
        if (spec.getMode() == KubernetesDeploymentMode.STANDALONE) {
            // A copy, since the JobManager's factory moves the keytab to a path that must then exist.
            var workers = new StandaloneKubernetesTaskManagerParameters(conf.clone(), sizes);
            var parameters = new StandaloneKubernetesJobManagerParameters(conf, sizes);
            jobManager = StandaloneKubernetesJobManagerFactory.buildKubernetesJobManagerSpecification(
                    template(parameters.getPodTemplateFilePath()), parameters);
            objects.add(StandaloneKubernetesTaskManagerFactory.buildKubernetesTaskManagerDeployment(
                    template(workers.getPodTemplateFilePath()), workers));
            answer.put("taskManagers", workers.getReplicas());
        } else {
            var parameters = new KubernetesJobManagerParameters(conf, sizes);
            jobManager = KubernetesJobManagerFactory.buildKubernetesJobManagerSpecification(
                    template(parameters.getPodTemplateFilePath()), parameters);
            if (spec.getJob() != null) {
                answer.put("taskManagers", FlinkUtils.getNumTaskManagers(conf));
            }
        }
        objects.add(0, jobManager.getDeployment());
        objects.addAll(jobManager.getAccompanyingResources());
        answer.set("objects", JSON.readTree(Serialization.asJson(objects)));
        return answer;
    }

    static FlinkPod template(Optional<File> file) {
        return file.map(present -> KubernetesUtils.loadPodFromTemplateFile(CLIENT, present, Constants.MAIN_CONTAINER_NAME))
                .orElse(new FlinkPod.Builder().build());
    }
}
