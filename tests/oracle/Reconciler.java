import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.VersionInfo;
import io.fabric8.kubernetes.client.dsl.MixedOperation;
import io.fabric8.kubernetes.client.dsl.RollableScalableResource;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.lang.reflect.UndeclaredThrowableException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.kubernetes.operator.api.AbstractFlinkResource;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.api.spec.JobSpec;
import org.apache.flink.kubernetes.operator.api.utils.SpecUtils;
import org.apache.flink.kubernetes.operator.config.FlinkConfigManager;
import org.apache.flink.kubernetes.operator.controller.FlinkDeploymentContext;
import org.apache.flink.kubernetes.operator.controller.FlinkResourceContext;
import org.apache.flink.kubernetes.operator.controller.FlinkSessionJobContext;
import org.apache.flink.kubernetes.operator.reconciler.deployment.AbstractFlinkResourceReconciler;
import org.apache.flink.kubernetes.operator.reconciler.deployment.ApplicationReconciler;
import org.apache.flink.kubernetes.operator.reconciler.deployment.SessionReconciler;
import org.apache.flink.kubernetes.operator.reconciler.sessionjob.SessionJobReconciler;
import org.apache.flink.kubernetes.operator.service.FlinkService;
import org.apache.flink.kubernetes.operator.service.NativeFlinkService;
import org.apache.flink.kubernetes.operator.service.StandaloneFlinkService;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;
import org.apache.flink.kubernetes.operator.utils.StatusRecorder;
import org.apache.flink.kubernetes.operator.validation.DefaultValidator;
import org.apache.flink.runtime.highavailability.nonha.standalone.StandaloneClientHAServices;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.jobgraph.JobVertexResourceRequirements;
import org.apache.flink.runtime.messages.Acknowledge;

/**
 * Runs the operator's own validator and reconcilers on one update a line. Flink, the API server and the operator's
 * observer are stood in for, and nothing opens a connection.
 *
 * <p>A question has the `kind`, the new `spec`, the `status`, a session job's `cluster`, and what no status shows:
 * `hasHaData` and `neverStarted`. The answer has the `outcome`, and the `status` as the operator would have written it.
 */
@SuppressWarnings({"rawtypes", "unchecked"})
class Reconciler {
    static final ObjectMapper JSON = new ObjectMapper();
    static final String VERTEX = "0123456789abcdef0123456789abcdef";
    /** A stop by cancelling takes the most: one to cancel, one to record that, and one to deploy. */
    static final int ROUNDS = 3;

    // The operator logs to standard output, which must hold only the answers.
    static final PrintStream ANSWERS = System.out;

    static {
        System.setOut(System.err);
    }

    // Without these, the operator would also act for reasons other than the update.
    static final FlinkConfigManager CONFIG = new FlinkConfigManager(Configuration.fromMap(Map.of(
            "kubernetes.operator.jm-deployment-recovery.enabled", "false",
            "kubernetes.operator.snapshot.resource.enabled", "false")));
    static final DefaultValidator VALIDATOR = new DefaultValidator(CONFIG);
    static final KubernetesClient KUBERNETES = kubernetes(KubernetesClient.class, false);
    static final EventRecorder EVENTS = construct(EventRecorder.class);
    static final StatusRecorder STATUSES = new StatusRecorder(null, null) {
        public void patchAndCacheStatus(AbstractFlinkResource resource, KubernetesClient client) {}

        public void patchAndCacheStatus(CustomResource resource, KubernetesClient client) {}
    };

    static Rest rest;
    static JsonNode question;
    static ObjectNode status;
    static FlinkDeployment cluster;
    /** The type of high availability that holds data of the job, if any does. */
    static String haData;
    /** The state that the job was started with, once it has been. */
    static String started;
    static boolean sawChange;
    static boolean scaled;

    public static void main(String[] args) throws Exception {
        // The operator's configuration manager leaves a thread running, so only an exit ends the JVM.
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        rest = new Rest();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            ANSWERS.println(answer(line));
        }
        System.exit(0);
    }

    static JsonNode answer(String line) throws Exception {
        question = JSON.readTree(line);
        status = written(kind(), question.get("status"));
        cluster = null;
        if (question.hasNonNull("cluster")) {
            var ready = JSON.createObjectNode().put("jobManagerDeploymentStatus", "READY");
            var recorded = JSON.createObjectNode().set("spec", question.get("cluster"));
            ready.putObject("reconciliationStatus").put("state", "DEPLOYED").put("lastReconciledSpec", recorded.toString());
            cluster = resource(FlinkDeployment.class, question.get("cluster"), written(FlinkDeployment.class, ready));
        }
        haData = question.get("hasHaData").asBoolean() ? "kubernetes" : null;
        started = null;
        sawChange = scaled = false;

        var answer = JSON.createObjectNode();
        answer.set("status", status.deepCopy());
        try {
            return answer.put("outcome", outcome());
        } catch (ClassCastException | UndeclaredThrowableException faultOfAStub) {
            throw faultOfAStub;
        } catch (Exception failure) {
            return answer.put("outcome", "stuck unknown").put("why", failure.toString());
        }
    }

    static String outcome() throws Exception {
        JsonNode spec = question.get("spec");
        boolean isNew = lastReconciled().isMissingNode();
        boolean wasStopped = isSuspended(lastReconciled());
        boolean wasUpgrading = status.at("/reconciliationStatus/state").asText().equals("UPGRADING");
        JsonNode nonce = lastReconciled().at("/job/savepointRedeployNonce");
        reconcile(spec);
        if (started != null) {
            return (isNew ? "create " : wasStopped && !wasUpgrading ? "resume " : "restart ") + started;
        }
        if (scaled) {
            return "in-place kept";
        }
        boolean isStopped = isNew || isSuspended(lastReconciled());
        if (!isStopped && sawChange) {
            throw new IllegalStateException("it saw the change, and waits");
        }
        boolean wasRedeployed = !nonce.equals(lastReconciled().at("/job/savepointRedeployNonce"));
        if (!isStopped || (wasStopped && !wasRedeployed)) {
            return "none kept";
        }
        // The state of a stopped job is the one that it would be resumed with.
        ObjectNode resumed = spec.deepCopy();
        ((ObjectNode) resumed.get("job")).put("state", "running");
        reconcile(resumed);
        return (isNew ? "create " : wasStopped ? "none " : "suspend ") + started;
    }

    static void reconcile(JsonNode spec) throws Exception {
        for (int round = 0; round < ROUNDS && started == null && !scaled; round++) {
            AbstractFlinkResource<?, ?> resource = resource(kind(), spec, status);
            var refusal = cluster == null
                    ? VALIDATOR.validateDeployment((FlinkDeployment) resource)
                    : VALIDATOR.validateSessionJob((FlinkSessionJob) resource, Optional.of(cluster));
            if (refusal.isPresent()) {
                throw new IllegalArgumentException(refusal.get());
            }
            Function<?, FlinkService> services = context -> service();
            Class contextType = cluster == null ? FlinkDeploymentContext.class : FlinkSessionJobContext.class;
            Class type = cluster != null
                    ? SessionJobReconciler.class
                    : spec.has("job") ? ApplicationReconciler.class : SessionReconciler.class;
            var context = (FlinkResourceContext) construct(contextType, resource, secondaries(), CONFIG, services);
            ((AbstractFlinkResourceReconciler) construct(type, EVENTS, STATUSES)).reconcile(context);
            status = JSON.valueToTree(resource.getStatus());
            // The observer would see the job end, and record its last checkpoint.
            if (status.at("/jobStatus/state").asText().equals("CANCELLING")) {
                ((ObjectNode) status.get("jobStatus")).put("state", "CANCELED").put("upgradeSavepointPath", "s3://b/chk-9");
            }
        }
    }

    static Class<? extends AbstractFlinkResource> kind() {
        return question.get("kind").asText().equals("FlinkSessionJob") ? FlinkSessionJob.class : FlinkDeployment.class;
    }

    static <T> T resource(Class<T> kind, JsonNode spec, JsonNode status) throws Exception {
        var object = JSON.createObjectNode();
        object.putObject("metadata").put("name", "orders").put("namespace", "flink").put("uid", "1")
                .put("generation", 2).put("creationTimestamp", "2026-01-01T00:00:00Z");
        object.set("spec", spec);
        object.set("status", status);
        return JSON.treeToValue(object, kind);
    }

    /** A status with Java's defaults written out, in the specs that it records too. */
    static ObjectNode written(Class<? extends AbstractFlinkResource> kind, JsonNode given) throws Exception {
        ObjectNode written = JSON.valueToTree(resource(kind, question.get("spec"), given).getStatus());
        for (String field : List.of("lastReconciledSpec", "lastStableSpec")) {
            JsonNode text = given.path("reconciliationStatus").path(field);
            if (text.isTextual()) {
                AbstractFlinkResource<?, ?> old =
                        resource(kind, JSON.readTree(text.asText()).get("spec"), JSON.createObjectNode());
                ((ObjectNode) written.get("reconciliationStatus")).put(field, SpecUtils.writeSpecWithMeta(old.getSpec(), old));
            }
        }
        return written;
    }

    static JsonNode lastReconciled() throws Exception {
        return JSON.readTree(status.at("/reconciliationStatus/lastReconciledSpec").asText("{}")).path("spec");
    }

    static boolean isSuspended(JsonNode spec) {
        return spec.at("/job/state").asText().equals("suspended");
    }

    static boolean findsHaData(Configuration conf) {
        return conf.getString("high-availability.type", "none").equals(haData);
    }

    /** Flink prefers its HA data to the path that it is given. */
    static void start(boolean findsHaData, String path) {
        if (findsHaData) {
            started = "checkpoint";
        } else if (path == null) {
            started = "empty";
        } else if (!path.startsWith("s3:")) {
            throw new IllegalStateException("there is no snapshot at " + path);
        } else if (path.equals(question.at("/spec/job/initialSavepointPath").asText())) {
            started = "named";
        } else {
            started = path.contains("/chk-") ? "checkpoint" : "savepoint";
        }
    }

    /** The operator's own service, less the calls that would leave the process. */
    static FlinkService service() {
        var service = new Service();
        boolean isStandalone = question.at(cluster == null ? "/spec/mode" : "/cluster/mode").asText().equals("standalone");
        return stub(FlinkService.class, (self, method, args) -> {
            try {
                switch (method.getName()) {
                    case "submitSessionCluster":
                        start(findsHaData((Configuration) args[0]), null);
                        return null;
                    case "submitJobToSessionCluster":
                        start(false, (String) args[args.length - 1]);
                        return new JobID();
                    case "scale":
                        var scaler = isStandalone ? construct(StandaloneFlinkService.class, KUBERNETES) : service;
                        Object result = method.invoke(scaler, args);
                        scaled = !List.of("false", "CANNOT_SCALE").contains(result.toString());
                        return result;
                    default:
                        return method.invoke(service, args);
                }
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
        });
    }

    /** Some of these methods exist in only one release, so none is marked as an override. */
    static class Service extends NativeFlinkService {
        Service() {
            super(KUBERNETES, null, null, CONFIG.getOperatorConfiguration(), EVENTS);
        }

        public RestClusterClient<String> getClusterClient(Configuration conf) {
            return rest;
        }

        public boolean isHaMetadataAvailable(Configuration conf) {
            return findsHaData(conf);
        }

        public boolean atLeastOneCheckpoint(Configuration conf) {
            return findsHaData(conf);
        }

        public void waitForClusterShutdown(Configuration conf) {}

        protected void deployApplicationCluster(JobSpec job, Configuration conf) {
            String path = conf.getString("execution.savepoint.path", null);
            start(findsHaData(conf), conf.getString("execution.state-recovery.path", path));
        }

        protected void deleteClusterInternal(String namespace, String name, Configuration conf, DeletionPropagation how) {}

        protected void deleteClusterInternal(ObjectMeta meta, Configuration conf, boolean withHaData, DeletionPropagation how) {
            if (withHaData) {
                deleteHAData(null, null, conf);
            }
        }

        protected void deleteHAData(String namespace, String name, Configuration conf) {
            if (findsHaData(conf)) {
                haData = null;
            }
        }

        protected Map<JobVertexID, JobVertexResourceRequirements> getVertexResources(
                RestClusterClient<String> client, AbstractFlinkResource<?, ?> resource) {
            var one = new JobVertexResourceRequirements(new JobVertexResourceRequirements.Parallelism(1, 1));
            return Map.of(JobVertexID.fromHexString(VERTEX), one);
        }

        protected void updateVertexResources(
                RestClusterClient<String> client,
                AbstractFlinkResource<?, ?> resource,
                Map<JobVertexID, JobVertexResourceRequirements> wanted) {}
    }

    /** A JobManager, which removes a job's HA data when the job ends. */
    static class Rest extends RestClusterClient<String> {
        Rest() throws Exception {
            super(new Configuration(), "orders", (conf, errors) -> new StandaloneClientHAServices("http://unused.invalid"));
        }

        public CompletableFuture<Acknowledge> cancel(JobID job) {
            haData = null;
            return CompletableFuture.completedFuture(Acknowledge.get());
        }

        public CompletableFuture<String> stopWithSavepoint(JobID job, boolean drain, String directory, SavepointFormatType format) {
            haData = null;
            return CompletableFuture.completedFuture("s3://b/savepoint-9");
        }

        public void close() {}
    }

    static Context secondaries() {
        return stub(Context.class, (self, method, args) -> {
            if (method.getName().equals("getClient")) {
                return KUBERNETES;
            }
            return Optional.ofNullable(args[0] == FlinkDeployment.class ? cluster : args[0] == Deployment.class ? deployment() : null);
        });
    }

    static Deployment deployment() throws Exception {
        if (status.path("jobManagerDeploymentStatus").asText().equals("MISSING")) {
            return null;
        }
        var deployment = JSON.createObjectNode();
        deployment.putObject("metadata").put("creationTimestamp", "then");
        deployment.putObject("spec").put("replicas", 1);
        deployment.putObject("status").putArray("conditions").addObject().put("type", "Available").put("status", "False")
                .put("lastTransitionTime", question.get("neverStarted").asBoolean() ? "then" : "later");
        return JSON.treeToValue(deployment, Deployment.class);
    }

    /** An API server that holds only the job's Deployments, and accepts every request. */
    static <T> T kubernetes(Class<T> type, boolean isForDeployments) {
        return stub(type, (self, method, args) -> {
            if (args != null && args[0] instanceof Event) {
                sawChange |= ((Event) args[0]).getReason().equals("SpecChanged");
            }
            switch (method.getName()) {
                case "getKubernetesVersion":
                    return new VersionInfo.Builder().withMajor("1").withMinor("30").build();
                case "list":
                    return new ConfigMapList();
                case "get":
                    return isForDeployments ? deployment() : null;
                case "createOrReplace":
                    return new Event();
                case "scale":
                    return deployment();
                case "withLabels":
                case "withoutLabel":
                    return self;
                case "withName":
                    return kubernetes(RollableScalableResource.class, isForDeployments);
                default:
                    Class<?> next = method.getReturnType().isInterface() ? method.getReturnType() : MixedOperation.class;
                    return kubernetes(next, isForDeployments || method.getName().equals("deployments"));
            }
        });
    }

    static <T> T stub(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    /** Constructors differ by release. A parameter that is not given does nothing, or is null. */
    static <T> T construct(Class<T> type, Object... given) {
        var constructor = type.getConstructors()[0];
        var arguments = Arrays.stream(constructor.getParameterTypes()).map(wanted -> Arrays.stream(given)
                .filter(wanted::isInstance)
                .findFirst()
                .orElseGet(() -> wanted.isInterface() ? stub(wanted, (self, method, args) -> null) : null));
        try {
            return type.cast(constructor.newInstance(arguments.toArray()));
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }
}
