package job;

import java.io.InputStream;
import java.io.OutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystem.WriteMode;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Works in the folder that its argument names. Each time that its task starts, it creates {@code
 * started}. It ends once it has copied {@code input} to {@code output}, so a test decides when.
 */
public class CopyJob {
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromData(args[0]).map(CopyJob::copy).print();
        env.execute();
    }

    private static long copy(String folder) throws Exception {
        FileSystem files = new Path(folder).getFileSystem();
        files.create(new Path(folder, "started"), WriteMode.OVERWRITE).close();
        Path input = new Path(folder, "input");
        while (!files.exists(input)) {
            Thread.sleep(200);
        }
        try (InputStream from = files.open(input);
                OutputStream to = files.create(new Path(folder, "output"), WriteMode.OVERWRITE)) {
            return from.transferTo(to);
        }
    }
}
