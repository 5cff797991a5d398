#include "result/messages.hpp"

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::vector<MessageKind> AllKinds() {
  std::vector<MessageKind> kinds;
  for (int kind = 0; kind <= static_cast<int>(MessageKind::kNoCounter); ++kind)
    kinds.push_back(static_cast<MessageKind>(kind));
  return kinds;
}

TEST(Messages, AreAllInTheCatalogueUnderNamesOfTheirOwn) {
  for (const MessageKind kind : AllKinds()) EXPECT_EQ(MessageKindNamed(Name(kind)), kind);
  EXPECT_EQ(MessageKindNamed("of_a_later_release"), MessageKind::kOther);
}

TEST(Messages, AdviseAnOptionOnlyWhereThereAreOptions) {
  EXPECT_THAT(Say(MessageKind::kDrift, Origin::kMeasure, {"1", "2"}).text, Says("Options::Reset"));
  for (const MessageKind kind : AllKinds()) {
    if (kind == MessageKind::kFirstCall) continue;  // Only a body has one.
    EXPECT_THAT(Say(kind, Origin::kAttachedLoop, {"a", "b", "c"}).text,
                testing::Not(Says("Options")));
  }
}

TEST(Messages, KeepTheirArgumentsAsText) {
  EXPECT_EQ(Say(MessageKind::kRivalElsewhere, Origin::kMeasure, {"{Reset}", "{1}"}).text,
            "Versus '{Reset}' ran on {1}.");
}

}  // namespace
}  // namespace kernelgate::internal
