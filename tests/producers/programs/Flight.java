import java.nio.file.Path;
import java.time.Duration;
import jdk.jfr.Event;
import jdk.jfr.Recording;

/** Records itself into the file given, in several chunks. */
public class Flight {
    static class Order extends Event {
        String item = "caf\u00e9";
        int change = -3;
    }

    static volatile Object kept;

    static void churn(long ms) {
        for (long end = System.currentTimeMillis() + ms; System.currentTimeMillis() < end;)
            for (int i = 0; i < 200000; i++)
                kept = i % 4000 == 0 ? new long[1000] : kept;
    }

    public static void main(String[] arguments) throws Exception {
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
            for (String name : "ObjectAllocationSample ObjectAllocationInNewTLAB".split(" "))
                recording.enable("jdk." + name).withStackTrace();
            for (String name : "JVMInformation GarbageCollection".split(" "))
                recording.enable("jdk." + name);
            recording.start();
            churn(300);
            try (Recording other = new Recording()) {
                other.start(); // begins a chunk
                churn(300);
            }
            new Order().commit();
            System.gc();
            recording.stop();
            recording.dump(Path.of(arguments[0]));
        }
    }
}
