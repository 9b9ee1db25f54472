// Fills its heap with objects of many shapes and with known leaks. It then writes a dump to the
// path that it is given, and prints the JVM's own histogram of the same heap.
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import javax.management.ObjectName;

public class Heaps {
    static class Empty {}
    static class OneByte { byte a = -2; }
    static class Wide extends OneByte { long b; Object c; }
    static class Wider extends Wide { short d; int e; Object f; boolean g; }

    static class Finalized {
        static int count;
        byte[] data = new byte[10_000];
        protected void finalize() { count++; }
    }
    static class Owner { Finalized[] all = new Finalized[50]; }

    // Only an instance keeps this class, its loader and its array alive.
    public static class Plugin { static byte[] cache = new byte[5_000_000]; }
    static class Loader extends ClassLoader {
        Class<?> plugin() throws Exception {
            byte[] code = Heaps.class.getResourceAsStream("Heaps$Plugin.class").readAllBytes();
            return defineClass("Heaps$Plugin", code, 0, code.length);
        }
    }

    static List<Object> shapes = new ArrayList<>();
    static Owner owner = new Owner();
    static Object plugin;
    static String text = "caf\u00e9 \u2603 \ud800 end";

    static void fill() throws Exception {
        for (int i = 0; i < 20; i++)
            Collections.addAll(shapes, new Empty(), new OneByte(), new Wide(), new Wider(),
                               new Wider[i], new Wider[i][0], new short[i], new double[i]);
        Arrays.setAll(owner.all, i -> new Finalized());
        plugin = new Loader().plugin().getConstructor().newInstance();
    }

    static void rest() { while (true) LockSupport.park(); }

    static String histogram() throws Exception {
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcClassHistogram",
            new Object[] {null}, new String[] {String[].class.getName()});
    }

    public static void main(String[] arguments) throws Exception {
        fill();
        Thread resting = new Thread(Heaps::rest, "resting");
        resting.setDaemon(true);
        resting.start();
        while (resting.getState() != Thread.State.WAITING) Thread.yield();
        histogram();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
            .dumpHeap(arguments[0], true);
        System.out.print(histogram());
    }
}
