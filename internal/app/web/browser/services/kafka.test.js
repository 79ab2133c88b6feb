// The page through an outage of Apache Kafka. services_test.go starts that, and then this.

import { after, test } from "node:test";

import { launch, reading, screenshot, see, seePulse, Site, visit } from "../harness.js";
import { service } from "./control.js";

const [site, browser, brokers] = [new Site(), await launch(), await service("kafka/address")];
after(() => Promise.all([browser.close(), site.stop()]));

test("the page says that Kafka is away, beside the pipeline too, and that all is well once it is back", async (t) => {
  /** @param {number} minute */
  const produce = (minute) => site.feed("produce", [reading("pier", minute, 1), reading("pier", minute + 130, 2)], "--brokers", brokers, "--topic", "weather");
  await site.feed("seal", [reading("harbor", 0, 1)]);
  await produce(0);
  const running = await site.start("run", "--brokers", brokers, "--topics", "weather", "--nats-listen", "127.0.0.1:0", "--idle", "1h");
  const pages = [await visit(t, browser, running), await visit(t, browser, await site.start("serve"))];
  for (const page of pages) {
    page.setDefaultTimeout(90_000);
    await see(page, "and the pipeline is running");
    await page.getByRole("link", { name: "pier", exact: true }).waitFor();
  }

  await service("kafka/kill");
  for (const page of pages) {
    await page.locator('[data-problem="source"]', { hasText: /No records are being read\. See that Kafka is up/ }).waitFor();
    await seePulse(page, "Failing");
  }
  await screenshot(pages[0], "kafka-away");

  await service("kafka/start");
  await produce(240);
  for (const page of pages) {
    await seePulse(page, "All is well");
    await page.locator("tr", { hasText: "pier" }).getByText("2024-01-01 06:00").waitFor();
  }
});
