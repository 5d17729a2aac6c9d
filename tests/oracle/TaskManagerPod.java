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
import java.util.Arrays;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.kubernetes.entrypoint.KubernetesResourceManagerFactory;
import org.apache.flink.kubernetes.entrypoint.KubernetesWorkerResourceSpecFactory;
import org.apache.flink.kubernetes.kubeclient.FlinkKubeClient;
import org.apache.flink.kubernetes.kubeclient.FlinkPod;
import org.apache.flink.kubernetes.kubeclient.factory.KubernetesTaskManagerFactory;
import org.apache.flink.kubernetes.kubeclient.parameters.KubernetesTaskManagerParameters;
import org.apache.flink.kubernetes.kubeclient.resources.KubernetesPod;
import org.apache.flink.kubernetes.utils.Constants;
import org.apache.flink.kubernetes.utils.KubernetesUtils;
import org.apache.flink.runtime.clusterframework.ContaineredTaskManagerParameters;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.externalresource.ExternalResourceUtils;
import org.apache.flink.runtime.resourcemanager.active.ActiveResourceManagerFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * Builds a native TaskManager's pod as a JobManager does, on any Flink from 1.15.
 *
 * <p>Each line is a JSON map from names to texts, of the files that the JobManager has. Its answer is the pod, or
 * {"error"}.
 */
class TaskManagerPod {
    static final ObjectMapper JSON = new ObjectMapper();

    // Later releases move the Kubernetes client to another package, so it is reached by reflection.
    static final Class<?> POD = KubernetesPod.class.getConstructors()[0].getParameterTypes()[0];
    static Class<?> serialization;

    /** Flink asks its client only to read a template. */
    static final FlinkKubeClient CLIENT = (FlinkKubeClient) Proxy.newProxyInstance(
            TaskManagerPod.class.getClassLoader(), new Class<?>[] {FlinkKubeClient.class}, (proxy, method, arguments) -> {
                try (InputStream file = new FileInputStream((File) arguments[0])) {
                    var pod = serialization.getMethod("unmarshal", InputStream.class, Class.class).invoke(null, file, POD);
                    return KubernetesPod.class.getConstructor(POD).newInstance(pod);
                }
            });

    public static void main(String[] args) throws Exception {
        serialization = Class.forName(POD.getName().replace("api.model.Pod", "client.utils.Serialization"));
        var answers = new PrintStream(System.out, false, StandardCharsets.UTF_8);
        Path directory = Files.createTempDirectory("conf");
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            try {
                answers.println(answer(JSON.readTree(line), directory));
            } catch (Exception thrown) {
                answers.println(JSON.createObjectNode().put("error", thrown + ": " + thrown.getCause()));
            }
        }
        answers.flush();
    }

    static Object answer(JsonNode files, Path directory) throws Exception {
        for (var names = files.fieldNames(); names.hasNext(); ) {
            String name = names.next();
            Files.writeString(directory.resolve(name), files.get(name).asText());
        }
        var template = files.has(Constants.TASK_MANAGER_POD_TEMPLATE_FILE_NAME)
                ? KubernetesUtils.loadPodFromTemplateFile(
                        CLIENT,
                        directory.resolve(Constants.TASK_MANAGER_POD_TEMPLATE_FILE_NAME).toFile(),
                        Constants.MAIN_CONTAINER_NAME)
                : new FlinkPod.Builder().build();
        var pod = KubernetesTaskManagerFactory.buildTaskManagerKubernetesPod(template, parameters(load(directory)));
        return serialization.getMethod("asJson", Object.class).invoke(null, pod.getInternalResource());
    }

    static Configuration load(Path directory) throws Exception {
        var conf = GlobalConfiguration.loadConfiguration(directory.toString());
        // Flink only checks that the keytab exists, and here nothing is mounted.
        if (conf.contains(SecurityOptions.KERBEROS_LOGIN_KEYTAB)) {
            conf.set(SecurityOptions.KERBEROS_LOGIN_KEYTAB, Files.write(directory.resolve("keytab"), new byte[0]).toString());
        }
        return conf;
    }

    /** The resource manager's factory changes the options, in a step that is not public. */
    static Configuration forResourceManager(Configuration conf) throws Exception {
        var step = ActiveResourceManagerFactory.class.getDeclaredMethod("getEffectiveConfigurationForResourceManager", Configuration.class);
        step.setAccessible(true);
        return (Configuration) step.invoke(KubernetesResourceManagerFactory.getInstance(), conf);
    }

    static KubernetesTaskManagerParameters parameters(Configuration loaded) throws Exception {
        var worker = KubernetesWorkerResourceSpecFactory.INSTANCE.createDefaultWorkerResourceSpec(loaded);
        var conf = forResourceManager(loaded);
        var process = TaskExecutorProcessUtils.processSpecFromWorkerResourceSpec(conf, worker);
        Object[] arguments = {
            conf,
            "taskmanager",
            "",
            "",
            ContaineredTaskManagerParameters.create(conf, process),
            ExternalResourceUtils.getExternalResourceConfigurationKeys(conf, "kubernetes.config-key"),
            // The blocked nodes, from 1.16.
            Set.of()
        };
        var constructor = KubernetesTaskManagerParameters.class.getConstructors()[0];
        return (KubernetesTaskManagerParameters) constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()));
    }
}
