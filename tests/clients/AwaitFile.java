import java.io.File;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.DiscardingSink;

/** A Flink job that finishes once the file named by its argument exists. */
public class AwaitFile {
  public static void main(String[] arguments) throws Exception {
    File file = new File(arguments[0]);
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
    environment
        .fromSequence(1, 100)
        .map(
            number -> {
              while (!file.exists()) Thread.sleep(100);
              return number;
            })
        .addSink(new DiscardingSink<>());
    environment.execute("await-file");
  }
}
