// Which transactions must come before which, in any serial order that explains a history.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stele::isolation {

class Dependencies {
 public:
  using Node = size_t;

  // It comes after all those that ended before it began.
  Node Add(std::string name, int64_t began, int64_t ended);
  // `kind` and `key` are for reports, and must last. Does nothing if the two are the same.
  void Order(Node first, Node then, std::string_view kind, std::string_view key);

  // Describes a short cycle, such as "a -ww x-> b -rw y-> a". Empty if there is none. Call it once.
  // Takes time about linear in the size of the graph.
  std::string FindCycle();

 private:
  struct Edge {
    Node to;
    std::string_view kind;
    std::string_view key;
  };
  struct Vertex {
    std::string name;  // Empty for a moment in time.
    int64_t began = 0;
    int64_t ended = 0;
    std::vector<Edge> edges;
  };

  void OrderByTime();
  std::string ShortestCycleThrough(Node start) const;

  std::vector<Vertex> vertices_;
};

}  // namespace stele::isolation
