#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/resources/binder.h"
#include "policy/resources/redact_text.h"
#include "tests/unit/policy/notation.h"

namespace mpp::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

Lens default_in_spark() { return {.real = "spark", .shown = "*", .refinement = true}; }
Lens dev_in_corp_web() {
  return {.real = "corp/web", .shown = "dev", .visible = {{"corp/web", "dev"}}, .refinement = true};
}

Binder binder_of(const Lens& lens, const std::string& offer) {
  Binder binder(lens);
  for (const mesos::Resource& resource : resources(offer)) binder.add(resource);
  return binder;
}

mesos::Offer::Operation reserve_operation(const std::string& text) {
  auto operation = proto<mesos::Offer::Operation>("type: RESERVE");
  *operation.mutable_reserve()->mutable_resources() = resources(text);
  return operation;
}

TEST(Lens, ShowsEachReservationAsTheDesignSays) {
  Lens revealing = dev_in_corp_web();
  revealing.visible["corp"] = "corp";
  Lens reserver = dev_in_corp_web();
  reserver.borrows = false;
  Lens lean = default_in_spark();
  lean.types = {"cpus"};
  const struct {
    const char* name;
    Lens lens;
    const char* real;
    const char* view;
  } cases[] = {
      {"lookalikes merge", default_in_spark(), "cpus(spark):2 cpus:6 ports(spark):[1-2] ports:[3-9]",
       "cpus(*):8 ports(*):[1-9]"},
      {"a label is a claim", default_in_spark(), "cpus(spark+app):2 cpus:6", "cpus(*):6"},
      {"the proxy's label is none", default_in_spark(), "cpus(spark+mesos-policy-proxy/x):2", "cpus(*):2"},
      {"a volume is a claim", default_in_spark(), "disk(spark)[v]:2 disk:6", "disk(*):6"},
      {"its own is renamed", dev_in_corp_web(), "disk(corp/web+app)[v]:2 cpus(corp):1",
       "cpus(*):1 disk(dev)[v]:2"},
      {"what lies under its own is cut", dev_in_corp_web(), "cpus(corp+x,corp/web+):1 cpus(corp/web+):2",
       "cpus(dev):3"},
      {"reveal", revealing, "cpus(corp+app):1 cpus:1", "cpus(*):1 cpus(corp):1"},
      {"one that reserves borrows nothing", reserver, "cpus(corp):1 cpus:1", "cpus(*):1"},
      {"types", lean, "cpus:1 mem:2", "cpus(*):1"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    Resources offer = resources(c.real);
    c.lens.show(offer);
    EXPECT_EQ(text_of(offer), c.view);
  }
}

TEST(Lens, KeepsTheLegacyFormat) {
  Resources offer = resources("cpus(corp):1 cpus(corp/web+app):2");
  std::for_each(offer.begin(), offer.end(), to_legacy);
  dev_in_corp_web().show(offer);
  EXPECT_EQ(offer[0].ShortDebugString(), R"(name: "cpus" type: SCALAR scalar { value: 1 } role: "*")");
  EXPECT_EQ(
      offer[1].ShortDebugString(),
      R"(name: "cpus" type: SCALAR scalar { value: 2 } role: "dev" reservation { labels { labels { key: "app" } } })");
}

TEST(Binder, TakesReservedResourcesFirstAndSplits) {
  const Lens lens = default_in_spark();
  Binder binder = binder_of(lens, "cpus:6 cpus(spark):2 ports(spark):[1-2] ports:[3-9]");
  Resources asked = resources("cpus:3 ports:[2-4]");
  EXPECT_EQ(binder.bind(asked), std::nullopt);
  EXPECT_EQ(text_of(asked), "cpus(*):1 cpus(spark):2 ports(*):[3-4] ports(spark):[2-2]");
}

TEST(Binder, GivesBackWhatAFailedStepTook) {
  const Lens lens = default_in_spark();
  Binder binder = binder_of(lens, "cpus(spark):2 mem:64");
  Resources greedy = resources("cpus:2 mem:65");
  EXPECT_THAT(binder.bind(greedy),
              Optional(std::string("mem(*):65 is more than available in the offer, by mem(*):1")));
  binder.roll_back();
  Resources modest = resources("cpus:2 mem:64");
  EXPECT_EQ(binder.bind(modest), std::nullopt);
}

TEST(Binder, RefusesWhatWasNotShown) {
  const Lens lens = default_in_spark();
  for (const char* text : {"cpus(spark):1", "disk(spark)[v]:2", "mem:1"}) {
    Binder binder = binder_of(lens, "cpus(spark):2 disk(spark)[v]:2 mem(spark+app):8");
    Resources asked = resources(text);
    EXPECT_NE(binder.bind(asked), std::nullopt) << text;
  }
}

TEST(Binder, DoesNotSplitAVolumeOrAMountDisk) {
  const Lens lens = dev_in_corp_web();
  Binder binder = binder_of(lens, "disk(corp/web+)[v]:10");
  auto mount =
      proto<mesos::Resource>(R"(name: "disk" type: SCALAR scalar {value: 10} disk {source {type: MOUNT}})");
  binder.add(mount);
  mount.mutable_scalar()->set_value(5);
  for (const mesos::Resource& half : {resources("disk(dev+)[v]:5")[0], mount}) {
    Resources asked;
    *asked.Add() = half;
    EXPECT_NE(binder.bind(asked), std::nullopt);
  }
}

TEST(Binder, ReservesUnreservedResourcesFirstAndRefinesOnlyForThoseWhoUnderstand) {
  Lens lens = dev_in_corp_web();
  auto operation = reserve_operation("cpus(dev+app):3");
  EXPECT_EQ(binder_of(lens, "cpus(corp):4 cpus:2").convert(operation), std::nullopt);
  const Resources& bound = operation.reserve().resources();
  EXPECT_EQ(text_of(bound), "cpus(corp/web):1 cpus(corp/web):2");
  EXPECT_EQ(bound[0].reservations_size(), 1);
  EXPECT_EQ(bound[1].reservations(0).role(), "corp");

  lens.refinement = false;
  operation = reserve_operation("cpus(dev+app):3");
  EXPECT_THAT(binder_of(lens, "cpus(corp):4 cpus:2").convert(operation),
              Optional(HasSubstr("more than available")));
}

TEST(Binder, BindsEachOperationOnTheResultOfTheLast) {
  const Lens lens = dev_in_corp_web();
  Binder binder = binder_of(lens, "disk:40 disk(corp):100");
  auto reserve = reserve_operation("disk(dev+app):64");
  auto create = proto<mesos::Offer::Operation>("type: CREATE");
  *create.mutable_create()->mutable_volumes() = resources("disk(dev+app)[v]:64");
  Resources task = resources("disk(dev+app)[v]:64");
  EXPECT_EQ(binder.convert(reserve), std::nullopt);
  binder.commit(reserve);
  EXPECT_EQ(binder.convert(create), std::nullopt);
  binder.commit(create);
  EXPECT_EQ(binder.bind(task), std::nullopt);
  EXPECT_EQ(text_of(task), "disk(corp/web)[v]:64");
}

TEST(Binder, LetsNobodyAlterAReservationThatItCannotSee) {
  const Lens lens = default_in_spark();
  auto create = proto<mesos::Offer::Operation>("type: CREATE");
  *create.mutable_create()->mutable_volumes() = resources("disk[v]:1");
  auto unreserve = proto<mesos::Offer::Operation>("type: UNRESERVE");
  *unreserve.mutable_unreserve()->mutable_resources() = resources("disk:1");
  for (auto operation : {create, unreserve, reserve_operation("disk(spark+):1")}) {
    EXPECT_NE(binder_of(lens, "disk(spark+):8 disk:8").convert(operation), std::nullopt) << operation.type();
  }
}

TEST(Values, RangesReachTheLargestNumber) {
  mesos::Resource all = resources("ids:[0-18446744073709551615]")[0];
  subtract_value(all, resources("ids:[1-18446744073709551614]")[0]);
  EXPECT_EQ(resource_text(all), "ids(*):[0-0,18446744073709551615-18446744073709551615]");
}

TEST(RedactText, CutsListingsAndRenamesRoles) {
  const struct {
    const char* text;
    const char* shown;
  } cases[] = {
      {"Not authorized to use roles '{ spark, ops }'", "Not authorized to use roles '{ *, ops }'"},
      {"Failed to mount '/var/mesos/volumes/roles/spark/v1'",
       "Failed to mount '/var/mesos/volumes/roles/*/v1'"},
      {"image example/spark:3.5 not found", "image example/spark:3.5 not found"},
      {"cpus(allocated: spark)(reservations: [(DYNAMIC,eng,alice,{k: )]: v})]):2",
       "cpus(allocated: *) [the rest lists reservations, and is withheld]"},
      {"resources {\n  reservations {\n role: \"eng\"",
       "resources {\n   [the rest lists reservations, and is withheld]"},
  };
  for (const auto& c : cases) {
    std::string text = c.text;
    const bool changed = redact_text(text, {{"spark", "*"}});
    EXPECT_EQ(changed, text != c.text);
    EXPECT_EQ(text, c.shown);
  }
}

}  // namespace
}  // namespace mpp::testing
