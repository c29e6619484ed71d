#include "engine/rig.h"

#include "base/errors.h"
#include "base/hash.h"

namespace stele::test {

std::string Key(int number) { return fmt::format("row{:06}", number); }

std::string Noise(int seed, size_t bytes) {
  std::string noise;
  for (uint64_t word = seed; noise.size() < bytes;) {
    word = Hash("noise", word);
    noise.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  noise.resize(bytes);
  return noise;
}

Rig::Rig(const MachineOptions& options, const TableSchema& schema,
         const std::vector<std::string>& splits)
    : machine(disk, options) {
  machine.Open().OrThrow();
  machine.database().CreateTable("t", schema, splits).status().OrThrow();
}

void Rig::Fill(int first, int end, size_t bytes, Durability durability) const {
  const Table rows = table();
  for (int number = first; number < end; ++number) {
    rows.Put(Key(number), "f", "", Noise(number, bytes), {durability}).OrThrow();
  }
}

void Rig::Reopen() {
  machine.Close();
  machine.Open().OrThrow();
}

void Rig::CutPowerAndReopen() {
  machine.Crash(Loss::kAllUnsynced);
  machine.Open().OrThrow();
}

Status HoldsRows(const Machine& machine, int first, int end, size_t bytes) {
  const auto check = [bytes](const Row& row, int number) {
    const std::optional<Cell> cell = row.Find("f");
    if (row.key() == Key(number) && cell && cell->value == Noise(number, bytes)) return Status();
    return Fail(Code::kFailedPrecondition, "row {} is wrong or missing", number);
  };
  STELE_ASSIGN_OR_RETURN(const Table table, machine.database().OpenTable("t"));
  int number = first;
  for (const Result<Row>& row : table.Scan({.ranges = {{Key(first), Key(end)}}})) {
    STELE_RETURN_IF_ERROR(row.status());
    STELE_RETURN_IF_ERROR(check(*row, number));
    STELE_ASSIGN_OR_RETURN(const Row got, table.Get(row->key()));
    STELE_RETURN_IF_ERROR(check(got, number++));
  }
  return number == end ? Status() : check(Row(), number);
}

}  // namespace stele::test
