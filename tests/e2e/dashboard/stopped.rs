//! A host that stops while its site's page is open.

use serde_json::{Value, json};

use super::browser::Browser;
use super::{assert_says, site};
use crate::harness::TestHome;

#[test]
#[ignore = "waits for the operator's next check of a host"]
fn its_site_turns_and_the_search_and_the_focus_stay_where_they_were() {
    let test = TestHome::new();
    let up: Value = test.run(&["up", "-o", "json"]).parse().unwrap();
    test.add_hosts(&["one", "two"]);
    test.apply(&site("volos", "volos-edge", "edge", [22.94, 39.36], &["one", "two"]));
    test.wait_until_ready("mlsdatacenter/volos");
    let (browser, link) = (Browser::start(&test), "#sites a[href$='#host-two']");
    browser.open(&format!("{}/?q=two", up["dashboardUrl"].as_str().unwrap()));
    browser.tab_to(link);

    // A list appears above the link, which also moves ahead of the other host's.
    test.run(&["sandbox", "stop", "two"]);
    browser.wait_for("1 of 2 not ready");
    assert_eq!(browser.evaluate(&format!("document.activeElement.matches({})", json!(link))), true);
    assert_eq!(browser.evaluate("document.querySelector('#search input').value"), "two");
    assert_says(&browser.text(), &["Unreachable", "Since "]);
    browser.inspect("stopped");

    browser.tab_to("#not-ready a");
    test.run(&["sandbox", "start", "two"]);
    browser.wait_for("2 all ready");
    assert_eq!(browser.evaluate("document.activeElement.id"), "main");
}
