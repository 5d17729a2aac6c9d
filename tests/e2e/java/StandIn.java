package operator;

import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.plugin.PluginManager;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/**
 * Stands in for the operator and its webhook. Like them, it loads plugins once, as it starts,
 * through Flink's plugin manager. It prints what it found, and then answers the chart's probes.
 */
public class StandIn {
    public static void main(String[] args) throws Exception {
        PluginManager plugins = PluginUtils.createPluginManagerFromRootFolder(new Configuration());
        plugins.load(MetricReporterFactory.class)
                .forEachRemaining(found -> System.out.println("reporter " + found.getClass().getSimpleName()));
        plugins.load(FileSystemFactory.class)
                .forEachRemaining(found -> System.out.println("scheme " + found.getScheme()));

        int port = args[0].equals("operator") ? 8085 : 9443;
        HttpServer server = HttpServer.create(new InetSocketAddress(port), 0);
        server.createContext("/", exchange -> exchange.sendResponseHeaders(204, -1));
        server.start();
        System.out.println("started");
    }
}
