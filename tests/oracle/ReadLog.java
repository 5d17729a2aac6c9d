import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import jdk.internal.org.objectweb.asm.ClassReader;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.tree.*;

/**
 * A Java agent that logs what a process does with the options of a resource. Its argument is a directory.
 *
 * <p>Only a configuration that holds the key `read-log` counts, since only that came from the resource. A line has
 * that key's value, the event, the option's key and type, the callers, and those that may swallow an exception.
 */
public class ReadLog implements ClassFileTransformer {
    static final Map<String, String> EVENTS =
            Map.of("getOptional", "read", "contains", "ask", "setValueInternal", "write");
    static final Set<String> CATCH_A_BAD_VALUE = Set.of("java/lang/IllegalArgumentException",
            "java/lang/RuntimeException", "java/lang/Exception", "java/lang/Throwable");
    static final Map<Class<?>, ClassNode> CLASSES = new ConcurrentHashMap<>();
    static final Set<String> SEEN = ConcurrentHashMap.newKeySet();
    static PrintStream log;

    public static void premain(String directory, Instrumentation instrumentation) throws IOException {
        log = new PrintStream(new FileOutputStream(directory + "/" + UUID.randomUUID()), true);
        instrumentation.addTransformer(new ReadLog());
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (!"org/apache/flink/configuration/Configuration".equals(name)) return null;
        ClassNode type = new ClassNode();
        new ClassReader(bytes).accept(type, 0);
        for (MethodNode method : type.methods) {
            if (!EVENTS.containsKey(method.name)) continue;
            InsnList call = new InsnList();
            call.add(new LdcInsnNode(EVENTS.get(method.name)));
            call.add(new VarInsnNode(Opcodes.ALOAD, 0));
            call.add(new FieldInsnNode(Opcodes.GETFIELD, name, "confData", "Ljava/util/HashMap;"));
            call.add(new VarInsnNode(Opcodes.ALOAD, 1));
            call.add(new MethodInsnNode(Opcodes.INVOKESTATIC, "ReadLog", "note",
                    "(Ljava/lang/String;Ljava/util/Map;Ljava/lang/Object;)V"));
            method.instructions.insert(call);
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.accept(writer);
        return writer.toByteArray();
    }

    public static void note(String event, Map<String, Object> data, Object option) throws Exception {
        Object resource = data.get("read-log");
        if (resource == null) return;
        String key = option instanceof String ? (String) option : (String) call(option, "key");
        String type = option instanceof String ? "" : ((Class<?>) call(option, "getClazz")).getSimpleName();
        List<StackWalker.StackFrame> frames = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .walk(all -> all.filter(frame -> frame.getClassName().startsWith("org.apache.flink.")).toList());
        String callers = frames.stream().map(ReadLog::name).collect(Collectors.joining(" "));
        String line = String.join("\t", resource.toString(), event, key, type, callers);
        if (!SEEN.add(line)) return;
        log.println(line + "\t" + frames.stream().filter(frame -> event.equals("read") && maySwallow(frame))
                .map(ReadLog::name).collect(Collectors.joining(" ")));
    }

    static Object call(Object option, String name) throws Exception {
        Method method = option.getClass().getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(option);
    }

    static String name(StackWalker.StackFrame frame) {
        return frame.getClassName().replaceAll(".*\\.", "") + "." + frame.getMethodName();
    }

    /** Whether the frame's line is within a `try` whose handler takes a bad value and does not plainly throw. */
    static boolean maySwallow(StackWalker.StackFrame frame) {
        for (MethodNode method : CLASSES.computeIfAbsent(frame.getDeclaringClass(), ReadLog::parse).methods) {
            if (!method.name.equals(frame.getMethodName()) || !method.desc.equals(frame.getDescriptor())) continue;
            for (TryCatchBlockNode block : method.tryCatchBlocks) {
                boolean catches = block.type != null && CATCH_A_BAD_VALUE.contains(block.type);
                if (catches && covers(block, frame.getLineNumber()) && !throwsAgain(block)) return true;
            }
        }
        return false;
    }

    static boolean covers(TryCatchBlockNode block, int line) {
        for (AbstractInsnNode at = block.start; at != block.end; at = at.getNext()) {
            if (at instanceof LineNumberNode number && number.line == line) return true;
        }
        return false;
    }

    static boolean throwsAgain(TryCatchBlockNode block) {
        for (AbstractInsnNode at = block.handler; at != null; at = at.getNext()) {
            if (at.getOpcode() == Opcodes.ATHROW) return true;
            if (at instanceof JumpInsnNode || at.getOpcode() >= Opcodes.IRETURN && at.getOpcode() <= Opcodes.RETURN) break;
        }
        return false;
    }

    static ClassNode parse(Class<?> type) {
        ClassNode node = new ClassNode();
        try (InputStream bytes = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            if (bytes != null) new ClassReader(bytes).accept(node, ClassReader.SKIP_FRAMES);
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
        return node;
    }
}
