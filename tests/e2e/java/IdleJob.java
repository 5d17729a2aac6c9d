package job;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Never ends, and does next to nothing. Its source has state, so its checkpoints are not empty. */
public class IdleJob {
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSequence(0, Long.MAX_VALUE).filter(IdleJob::pause).print();
        env.execute("idle");
    }

    private static boolean pause(long number) throws InterruptedException {
        Thread.sleep(100);
        return false;
    }
}
