//! The scripted model refuses what a provider would, which is what the other tests rest on.

use skillbelt::testing::Turn;

use super::*;

#[tokio::test]
async fn it_rejects_a_request_that_does_not_extend_the_one_before() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        for (old, new, reason) in [
            ("About tone.", "About tune.", "changes the"),
            ("Forecast.", "Other.", "changes the tools"),
            ("get a refund", "get a discount", "changes the messages"),
            ("Certainly.", "No.", "the model's last turn"),
        ] {
            let model = case.model([Turn::text("Certainly."), Turn::text("Unreached.")]);
            let next = case.follow(case.run(&model, case.request_with_tool()).await, "Thanks.");
            let edited: Value = serde_json::from_str(&next.to_string().replace(old, new)).unwrap();
            let error = model.send(edited.into()).await.unwrap_err();
            assert!(error.to_string().contains(reason), "{api}: {error}");
        }
    }
}

#[tokio::test]
async fn it_rejects_a_call_left_unanswered_and_a_request_past_its_script() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        let model = case.model([Turn::call("weather", json!({}))]);
        let reply = case.run(&model, case.request_with_tool()).await;
        let result = reply.calls()[0].result("Rain.");
        let answered = reply.into_request([result]).unwrap();

        let mut open = answered.clone();
        let key = ["messages", "input", "contents"].into_iter().find(|key| open.get(key).is_some());
        open[key.unwrap()].as_array_mut().unwrap().pop();
        assert!(model.send(open.into()).await.unwrap_err().to_string().contains("unanswered"));
        assert!(
            model.send(answered.into()).await.unwrap_err().to_string().contains("no turn left")
        );
    }
}
