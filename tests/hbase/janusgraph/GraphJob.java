import static org.apache.tinkerpop.gremlin.process.traversal.P.between;

import java.util.ArrayList;
import java.util.List;
import org.apache.tinkerpop.gremlin.process.traversal.Order;
import org.apache.tinkerpop.gremlin.process.traversal.dsl.graph.GraphTraversalSource;
import org.apache.tinkerpop.gremlin.process.traversal.dsl.graph.__;
import org.apache.tinkerpop.gremlin.structure.Direction;
import org.apache.tinkerpop.gremlin.structure.Vertex;
import org.janusgraph.core.JanusGraph;
import org.janusgraph.core.JanusGraphFactory;
import org.janusgraph.core.PropertyKey;
import org.janusgraph.core.schema.JanusGraphManagement;

/** Loads a ring of people who all know a hub, opens it again, and prints what traversals find. */
final class GraphJob {
  private GraphJob() {}

  private static JanusGraph open() {
    JanusGraphFactory.Builder settings = JanusGraphFactory.build().set("storage.backend", "hbase");
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("hbase.")) {
        // JanusGraph would take a bare comma for a list, and pass that on in brackets.
        settings.set("storage.hbase.ext." + name, System.getProperty(name).replace(",", "\\,"));
      }
    }
    return settings.open();
  }

  private static void load(JanusGraph graph, int count) {
    JanusGraphManagement schema = graph.openManagement();
    PropertyKey name = schema.makePropertyKey("name").dataType(String.class).make();
    PropertyKey since = schema.makePropertyKey("since").dataType(Integer.class).make();
    schema.buildIndex("byName", Vertex.class).addKey(name).unique().buildCompositeIndex();
    schema.buildEdgeIndex(
        schema.makeEdgeLabel("knows").make(), "bySince", Direction.BOTH, Order.desc, since);
    schema.makeEdgeLabel("next").make();
    schema.commit();

    Vertex hub = graph.addVertex("name", "hub");
    List<Vertex> people = new ArrayList<>();
    for (int i = 0; i < count; ++i) {
      people.add(graph.addVertex("name", "p" + i));
      hub.addEdge("knows", people.get(i), "since", i);
    }
    for (int i = 0; i < count; ++i) {
      people.get(i).addEdge("next", people.get((i + 1) % count));
    }
    graph.tx().commit();
  }

  private static void report(GraphTraversalSource g) {
    System.out.println("vertices " + g.V().count().next());
    System.out.println("edges " + g.E().count().next());
    System.out.println("range "
        + g.V()
              .has("name", "hub")
              .outE()
              .has("since", between(7, 10))
              .inV()
              .values("name")
              .order()
              .toList());
    System.out.println("newest "
        + g.V()
              .has("name", "hub")
              .outE("knows")
              .order()
              .by("since", Order.desc)
              .limit(2)
              .values("since")
              .toList());
    System.out.println(
        "walk " + g.V().has("name", "p5").repeat(__.out("next")).times(20).values("name").toList());
  }

  public static void main(String[] arguments) throws Exception {
    try (JanusGraph graph = open()) {
      load(graph, Integer.parseInt(arguments[0]));
    }
    try (JanusGraph graph = open()) {
      report(graph.traversal());
      graph.traversal().V().has("name", "p8").drop().iterate();
      graph.tx().commit();
      report(graph.traversal());
    }
    System.exit(0);
  }
}
