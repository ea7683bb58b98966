use std::sync::Arc;

use reqwest::Method;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    fixtures::{gpu, usual_final},
    harness::{Site, answer, open_folder, text},
    pages::public_paths,
};

#[test]
fn forgetting_erases_the_name_and_the_token_and_on_request_the_results() {
    let site = Site::start();
    let [shy, gone] =
        ["Shy", "Gone"].map(|name| site.volunteer_with(json!({"name": name, "email": "secret@example.org"})));
    for volunteer in [&shy, &gone] {
        volunteer.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    }
    let paths = public_paths(&shy.id, site.entry()["result_id"].as_str().unwrap());
    let anywhere = |word: &str| paths.iter().any(|path| site.get(path).1.contains(word));
    assert!(anywhere("Shy") && anywhere("Gone") && !anywhere("secret@") && !anywhere(&shy.token));

    assert_eq!(answer(shy.request(Method::DELETE, "volunteers/me")).0, 204);
    assert_eq!((anywhere("Shy"), &site.entry()["volunteers"]), (false, &json!(2)));
    assert_eq!(answer(gone.request(Method::DELETE, "volunteers/me?results=true")).0, 204);
    assert_eq!((anywhere("Gone"), &site.entry()["volunteers"]), (false, &json!(1)));
    assert_eq!([shy.ask(&gpu(), None).0, gone.ask(&gpu(), None).0], [401, 401]);
}

#[test]
fn a_site_without_a_draw_keeps_no_email_and_no_site_a_long_name() {
    let site = Site::start_in(Arc::new(open_folder()), &[]);
    let volunteer = site.volunteer_with(json!({"email": "secret@example.org"}));
    assert!(answer(volunteer.request(Method::GET, "volunteers/me")).1.contains(r#""has_email":false"#));
    let (status, body) =
        answer(volunteer.request(Method::PATCH, "volunteers/me").json(&json!({"name": "x".repeat(65)})));
    assert!(status == 422 && body.contains("64 characters"), "{body}");
}

#[test]
fn a_ban_shows_to_the_admin_and_to_its_subject_until_it_is_lifted() {
    let site = Site::start();
    let volunteer = site.volunteer();
    for (command, is_banned) in [("ban", true), ("unban", false)] {
        let report = site.admin(&["volunteer", command, &volunteer.id]);
        assert_eq!(report.lines().nth(1).unwrap().contains("banned"), is_banned, "{report}");
        let seen = answer(volunteer.request(Method::GET, "volunteers/me")).1;
        assert!(seen.contains(&format!(r#""banned":{is_banned}"#)), "{seen}");
    }
}

#[test]
fn the_draw_gives_one_ticket_to_each_reproduced_contributor_with_an_email() {
    let site = Site::start();
    let join = |profile, gain, finals| {
        let volunteer = site.volunteer_with(profile);
        (0..finals).for_each(|_| _ = volunteer.on_new_machine().upload(&gpu(), &usual_final(&[(1, gain)])));
        volunteer.id
    };
    let eligible =
        [join(json!({"email": "one@example.org"}), 2.0, 1), join(json!({"email": "busy@example.org"}), 2.0, 9)];
    join(json!({"email": "outlier@example.org"}), 9.0, 1);
    join(json!({"name": "No email"}), 2.0, 1);
    site.admin(&["volunteer", "ban", &join(json!({"email": "banned@example.org"}), 2.0, 1)]);

    let month = chrono::Utc::now().format("%Y-%m").to_string();
    for seed in ["a", "b", "c"] {
        let winner = eligible.iter().min_by_key(|id| Sha256::digest(format!("{seed} {month} {id}"))).unwrap();
        let report = site.admin(&["draw", "--month", &month, "--seed", seed]);
        assert!(report.starts_with(&format!("Tickets: 2\nWinner:  {winner}")), "{report}");
    }
    assert!(text(&site.try_admin(&["draw", "--month", "2001-01", "--seed", "a"]).stderr).contains("nobody"));
}

#[test]
fn nobody_can_pass_for_another_and_an_admin_can_rename_anyone() {
    let site = Site::start();
    let [first, second] = ["Ada", "\u{410}d\u{200b}a"].map(|name| site.volunteer_with(json!({ "name": name })));
    let shown = |id: &str| {
        site.page(&format!("/contributors/{id}"))
            .split("<h1><bdi>")
            .nth(1)
            .unwrap()
            .split('<')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!([shown(&first.id), shown(&second.id)], ["Ada".to_owned(), format!("\u{410}da ({})", &second.id[..4])]);
    for name in ["\u{3164}\u{200b}", "Anonymous 8f90", "an\u{43e}nymous"] {
        assert_eq!(
            answer(second.request(Method::PATCH, "volunteers/me").json(&json!({ "name": name }))).0,
            422,
            "{name}"
        );
    }
    site.admin(&["volunteer", "rename", &second.id, "Bea"]);
    site.admin(&["volunteer", "rename", &first.id]);
    assert_eq!([shown(&first.id), shown(&second.id)], [format!("Anonymous {}", &first.id[..4]), "Bea".to_owned()]);
}

#[test]
fn about_tells_of_the_emails_from_an_ended_draw_until_they_are_dropped() {
    let with_draw = Site::start();
    with_draw.volunteer_with(json!({ "email": "secret@example.org" }));
    let site = Site::start_in(with_draw.folder.clone(), &[]);
    assert!(site.page("/about").contains("still holds"));
    site.admin(&["volunteer", "drop-emails"]);
    assert!(site.page("/about").contains("keeps no email"));
}
