import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hbase.thirdparty.com.google.protobuf.ByteString;
import org.apache.hbase.thirdparty.com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.Descriptor;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.EnumDescriptor;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.EnumValueDescriptor;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.FieldDescriptor;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.FieldDescriptor.Type;
import org.apache.hbase.thirdparty.com.google.protobuf.Descriptors.FileDescriptor;

/**
 * Prints where the messages of a descriptor set, made by protoc with source info, depart from those
 * compiled into HBase's client. A message whose comment has a sentence like "Also A and B." stands
 * for those messages too, whatever their fields are called.
 */
final class ProtoChecks {
  private static final String GENERATED = "org.apache.hadoop.hbase.shaded.protobuf.generated.";
  private static final List<String> OFFICIAL_FILES = List.of("AdminProtos", "ClientProtos",
      "ComparatorProtos", "FilterProtos", "MasterProtos", "RPCProtos", "RegistryProtos");

  private final Map<String, Descriptor> messages = new HashMap<>();
  private final Map<String, EnumDescriptor> enums = new HashMap<>();
  private int fieldsCompared;

  public static void main(String[] arguments) throws Exception {
    ProtoChecks checks = new ProtoChecks();
    for (String name : OFFICIAL_FILES) {
      Object file = Class.forName(GENERATED + name).getMethod("getDescriptor").invoke(null);
      checks.learn((FileDescriptor) file);
    }
    Map<String, FileDescriptor> files = new HashMap<>();
    var set = FileDescriptorSet.parseFrom(Files.readAllBytes(Path.of(arguments[0])));
    for (var proto : set.getFileList()) {
      var imports = proto.getDependencyList().stream().map(files::get);
      var file = FileDescriptor.buildFrom(proto, imports.toArray(FileDescriptor[] ::new));
      files.put(file.getName(), file);
      checks.checkFile(file);
    }
    System.out.println(checks.fieldsCompared + " fields compared");
  }

  private void learn(FileDescriptor file) {
    file.getMessageTypes().forEach(message -> messages.put(message.getName(), message));
    file.getEnumTypes().forEach(type -> enums.put(type.getName(), type));
    file.getDependencies().forEach(this::learn);
  }

  private void checkFile(FileDescriptor file) {
    for (EnumDescriptor ours : file.getEnumTypes()) {
      compare(ours.getName(), ours, enums.get(ours.getName()));
    }
    for (Descriptor ours : file.getMessageTypes()) {
      boolean isEmpty = ours.getName().equals("Empty") && ours.getFields().isEmpty();
      if (!isEmpty) {
        compare(ours.getName(), ours, messages.get(ours.getName()), true);
      }
      for (String alias : aliases(ours)) {
        compare(ours.getName() + " as " + alias, ours, messages.get(alias), false);
      }
    }
  }

  private static List<String> aliases(Descriptor message) {
    List<String> names = new ArrayList<>();
    for (var place : message.getFile().toProto().getSourceCodeInfo().getLocationList()) {
      // 4 is the number of FileDescriptorProto's list of messages.
      if (place.getPathList().equals(List.of(4, message.getIndex()))) {
        for (String sentence : place.getLeadingComments().split("\\.")) {
          if (sentence.strip().startsWith("Also ")) {
            names.addAll(List.of(sentence.strip().substring(5).split("\\W+")));
          }
        }
      }
    }
    return names.stream().filter(name -> name.matches("([A-Z]+[a-z]+){2,}")).toList();
  }

  private void compare(String where, Descriptor ours, Descriptor official, boolean byName) {
    if (!expect(official != null, where, "HBase has no such message")) {
      return;
    }
    for (FieldDescriptor field : ours.getFields()) {
      String name = where + "." + field.getName();
      FieldDescriptor match = official.findFieldByNumber(field.getNumber());
      if (expect(match != null, name, "HBase has no field of this number")) {
        expect(!byName || match.getName().equals(field.getName()), name, "is " + match.getName());
        compare(name, field, match);
      }
    }
    // Stele only ever reads requests and filters.
    boolean mayBeSent = !official.getName().endsWith("Request")
        && !ours.getFile().getName().startsWith("hbasefilter/");
    for (FieldDescriptor field : official.getFields()) {
      boolean isDeclared = ours.findFieldByNumber(field.getNumber()) != null;
      expect(isDeclared || !field.isRequired() || !mayBeSent, where, "lacks " + field.getName());
    }
    if (byName) {
      for (Descriptor nested : ours.getNestedTypes()) {
        String name = nested.getName();
        compare(where + "." + name, nested, official.findNestedTypeByName(name), true);
      }
    }
  }

  private void compare(String where, FieldDescriptor ours, FieldDescriptor official) {
    fieldsCompared++;
    var label = official.toProto().getLabel();
    expect(ours.toProto().getLabel() == label, where, "has " + label);
    Type type = official.getType();
    boolean isOpaque = ours.getType() == Type.BYTES && (type == Type.STRING || type == Type.MESSAGE)
        || ours.getType() == Type.UINT32 && type == Type.ENUM;
    if (!expect(ours.getType() == type || isOpaque, where, "has type " + type)) {
      return;
    }
    if (ours.getType() == Type.MESSAGE) {
      Descriptor message = ours.getMessageType();
      String name = official.getMessageType().getName();
      expect(
          message.getName().equals(name) || aliases(message).contains(name), where, "is a " + name);
    } else if (ours.getType() == Type.ENUM) {
      compare(where, ours.getEnumType(), official.getEnumType());
    }
    if (type != Type.MESSAGE && !official.isRequired() && !official.isRepeated()) {
      Object value = defaultValue(official);
      expect(Objects.equals(defaultValue(ours), value), where, "defaults to " + value);
    }
  }

  private void compare(String where, EnumDescriptor ours, EnumDescriptor official) {
    if (expect(official != null, where, "HBase has no such enum")) {
      for (EnumValueDescriptor value : ours.getValues()) {
        var match = official.findValueByName(value.getName());
        expect(match != null && match.getNumber() == value.getNumber(), where,
            "HBase has no " + value.getName() + " = " + value.getNumber());
      }
    }
  }

  private static Object defaultValue(FieldDescriptor field) {
    Object value = field.getDefaultValue();
    if (value instanceof ByteString bytes) {
      return bytes.toStringUtf8();
    }
    return value instanceof EnumValueDescriptor choice ? choice.getNumber() : value;
  }

  private static boolean expect(boolean condition, String where, String complaint) {
    if (!condition) {
      System.out.println(where + ": " + complaint);
    }
    return condition;
  }
}
