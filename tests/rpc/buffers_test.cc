#include "net/buffers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

namespace stele::net {
namespace {

Buffer BufferOf(std::string_view bytes) {
  Buffer buffer;
  buffer.Append(bytes);
  return buffer;
}

TEST(Outbox, GivesFramesInOrderWhateverTheirSizesAndHoweverMuchIsTaken) {
  std::mt19937 random(1);
  Outbox outbox;
  std::string added;
  std::string sent;
  const auto send = [&](size_t most_bytes) {
    const std::string_view taken = outbox.unsent().substr(0, most_bytes);
    sent += taken;
    outbox.Sent(taken.size());
  };
  for (int step = 0; step < 600; ++step) {
    const size_t bytes = random() % (random() % 4 == 0 ? 200'000 : 300);
    const std::string frame(bytes, static_cast<char>(step));
    if (const auto choice = random() % 4; choice == 0) {
      outbox.buffer().Append(frame);
      added += frame;
    } else if (choice == 1) {
      outbox.Add(BufferOf(frame));
      added += frame;
    } else {
      send(2 * bytes);
    }
    ASSERT_EQ(outbox.total_sent(), sent.size());
    ASSERT_EQ(outbox.size(), added.size() - sent.size());
    ASSERT_EQ(outbox.unsent().empty(), outbox.empty());
  }
  while (!outbox.empty()) send(SIZE_MAX);
  EXPECT_TRUE(sent == added);
}

TEST(Outbox, DoesNotCopyABigFrame) {
  Outbox outbox;
  outbox.buffer().Append("small");
  Buffer big = BufferOf(std::string(500'000, 'b'));
  const void* const place = big.data();
  outbox.Add(std::move(big));
  outbox.Sent(outbox.unsent().size());
  EXPECT_EQ(static_cast<const void*>(outbox.unsent().begin()), place);
}

TEST(Inbox, GrowsWithWhatHasArrivedAndCopiesLittleOfIt) {
  for (const size_t frame_bytes : {65'537, 524'400, 1'048'577, 2'100'000, 17'000'000}) {
    Inbox inbox;
    size_t copied = 0;
    while (inbox.unread().size() < frame_bytes) {
      const size_t arrived = inbox.unread().size();
      const std::span<char> room = inbox.Room(frame_bytes);
      ASSERT_LE(arrived + room.size(), std::max(16 * arrived, Inbox::kSharedBytes));
      std::ranges::fill(room, 'x');
      inbox.Received(room.size());
      copied += arrived;
    }
    EXPECT_LE(copied, Inbox::kSharedBytes + frame_bytes / 14);
    EXPECT_EQ(inbox.Take(frame_bytes).size(), frame_bytes);
  }
}

}  // namespace
}  // namespace stele::net
