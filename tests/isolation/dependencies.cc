#include "isolation/dependencies.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace stele::isolation {

Dependencies::Node Dependencies::Add(std::string name, int64_t began, int64_t ended) {
  vertices_.push_back({std::move(name), began, ended});
  return vertices_.size() - 1;
}

void Dependencies::Order(Node first, Node then, std::string_view kind, std::string_view key) {
  if (first != then) vertices_[first].edges.push_back({then, kind, key});
}

// An edge for each pair would be too many, so they go through a chain of the moments of ending.
void Dependencies::OrderByTime() {
  const Node transactions = vertices_.size();
  std::map<int64_t, Node> moments;
  for (Node node = 0; node < transactions; ++node) moments[vertices_[node].ended];
  for (auto& [time, moment] : moments) {
    moment = Add("", time, time);
    if (moment > transactions) Order(moment - 1, moment, "time", "");
  }
  for (Node node = 0; node < transactions; ++node) {
    Order(node, moments[vertices_[node].ended], "time", "");
    const auto later = moments.lower_bound(vertices_[node].began);
    if (later != moments.begin()) Order(std::prev(later)->second, node, "time", "");
  }
}

std::string Dependencies::FindCycle() {
  OrderByTime();
  enum class Mark : uint8_t { kNew, kOnPath, kDone };
  std::vector<Mark> marks(vertices_.size());
  std::vector<size_t> followed(vertices_.size());
  for (Node root = 0; root < vertices_.size(); ++root) {
    for (std::vector<Node> path = {root}; !path.empty();) {
      const Node node = path.back();
      if (followed[node] == vertices_[node].edges.size()) {
        marks[node] = Mark::kDone;
        path.pop_back();
        continue;
      }
      marks[node] = Mark::kOnPath;
      const Node next = vertices_[node].edges[followed[node]++].to;
      // The lowest number in a cycle is a transaction's, since moments alone form none.
      if (marks[next] == Mark::kOnPath) {
        return ShortestCycleThrough(*std::min_element(std::ranges::find(path, next), path.end()));
      }
      if (marks[next] == Mark::kNew) path.push_back(next);
    }
  }
  return "";
}

std::string Dependencies::ShortestCycleThrough(Node start) const {
  std::vector<std::pair<Node, const Edge*>> reached_by(vertices_.size());
  std::vector<Node> queue = {start};
  for (size_t i = 0; reached_by[start].second == nullptr; ++i) {
    for (const Edge& edge : vertices_[queue[i]].edges) {
      if (reached_by[edge.to].second != nullptr) continue;
      reached_by[edge.to] = {queue[i], &edge};
      queue.push_back(edge.to);
    }
  }
  std::string text = vertices_[start].name;
  Node node = start;
  do {
    const auto& [from, edge] = reached_by[node];
    node = from;
    if (vertices_[node].name.empty()) continue;
    text = fmt::format("{} -{}{}{}-> {}", vertices_[node].name, edge->kind,
                       edge->key.empty() ? "" : " ", edge->key, text);
  } while (node != start);
  return text;
}

}  // namespace stele::isolation
