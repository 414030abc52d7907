import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.util.Properties;

/** Runs Debezium with the settings NAME=VALUE that it is given, and prints each event. */
public class PrintChanges {
  public static void main(String[] settings) {
    Properties properties = new Properties();
    for (String setting : settings) properties.put(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    DebeziumEngine.create(Json.class)
        .using(properties)
        .notifying(event -> System.out.println(event.value()))
        .build()
        .run();
  }
}
