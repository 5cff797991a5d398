// A suite that was relinked, but kept its own main.

#include <gtest/gtest.h>

TEST(Old, HasAName) {
  EXPECT_STREQ(testing::UnitTest::GetInstance()->current_test_info()->name(), "HasAName");
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
