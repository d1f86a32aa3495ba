//! A page in headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};

use crate::Folder;

const FLAGS: &str = "--headless --remote-debugging-pipe --window-size=1440,1000 --disable-gpu \
    --disable-quic --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync";

/// How long the browser may stay silent before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// One tab of a browser of its own. Every call fails the test if the page has thrown an exception,
/// logged anything, broken its security policy or requested more than its own file.
pub struct Page {
    browser: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    _profile: Folder,
}

impl Default for Page {
    fn default() -> Self {
        let profile = Folder::default();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // The protocol's pipes are descriptors 3 and 4.
        let mut browser = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"])
            .arg(chromium())
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(browser.stdout.take().unwrap()).split(0);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            (replies.map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok()))
                .try_for_each(|message| sender.send(message))
        });
        let mut page = Self {
            browser,
            messages,
            calls: 0,
            session: None,
            _profile: profile,
        };
        let tab = page.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        page.session = Some(page.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            page.call(&format!("{domain}.enable"), json!({}));
        }
        page
    }
}

impl Page {
    /// Loads a file afresh, and waits until it has been drawn. `fragment` is empty or starts with `#`.
    pub fn open(&mut self, file: &Path, fragment: &str) {
        for url in [
            "about:blank",
            &format!("file://{}{fragment}", file.display()),
        ] {
            self.send("Page.navigate", json!({"url": url}));
            while self.receive()["method"] != "Page.loadEventFired" {}
        }
        self.eval("null");
    }

    /// Waits until what came before has been drawn, and evaluates a JavaScript expression.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let drawn = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
        let expression = format!("{drawn}.then(async () => ({expression}))");
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true}),
        );
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// The rendered text of each element that a CSS selector matches.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map((each) => each.innerText)"))).unwrap()
    }

    /// The same as one line, with single spaces.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let all = self.texts(selector).join(" ");
        all.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Presses a key: a character, or `Enter`, `ArrowLeft` and the like.
    pub fn press(&mut self, key: &str) {
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Tab" => ("", 9),
            "Escape" => ("", 27),
            _ if key.chars().count() == 1 => (key, 0),
            _ => ("", 0),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Presses the key of each character.
    pub fn write(&mut self, text: &str) {
        text.chars().for_each(|key| self.press(&key.to_string()));
    }

    /// Clicks the middle of an element.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.drag(selector, 0.5, 0.5);
    }

    /// Drags across an element, between two shares of its width.
    #[track_caller]
    pub fn drag(&mut self, selector: &str, from: f64, to: f64) {
        let moves = [
            ("mouseMoved", from, 0),
            ("mousePressed", from, 1),
            ("mouseMoved", to, 1),
            ("mouseReleased", to, 0),
        ];
        let [left, width, y] = self.place(selector);
        for (kind, share, buttons) in moves {
            let event = json!({"type": kind, "x": left + share * width, "y": y,
                "button": "left", "buttons": buttons, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Moves the pointer to a share of an element's width.
    #[track_caller]
    pub fn hover(&mut self, selector: &str, share: f64) {
        let [left, width, y] = self.place(selector);
        let event = json!({"type": "mouseMoved", "x": left + share * width, "y": y});
        self.call("Input.dispatchMouseEvent", event);
    }

    /// Calls a method of the protocol, and returns its result.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters);
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    /// Scrolls an element into view, and gives its left edge, its width and its middle.
    #[track_caller]
    fn place(&mut self, selector: &str) -> [f64; 3] {
        let script = "(element) => {
            element.scrollIntoView({ block: 'center' });
            const { left, width, top, height } = element.getBoundingClientRect();
            return [left, width, top + height / 2];
        }";
        let element = format!("document.querySelector({})", json!(selector));
        serde_json::from_value(self.eval(&format!("({script})({element})"))).unwrap()
    }

    fn send(&mut self, method: &str, parameters: Value) {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let pipe = self.browser.stdin.as_mut().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let message = (self.messages.recv_timeout(PATIENCE)).expect("Chromium answers");
        let is_fault = match message["method"].as_str() {
            Some("Network.requestWillBeSent") => message["params"]["type"] != "Document",
            Some("Runtime.exceptionThrown" | "Runtime.consoleAPICalled") => true,
            Some("Page.javascriptDialogOpening") => true,
            Some("Log.entryAdded") => message["params"]["entry"]["level"] != "verbose",
            _ => !message["error"].is_null(),
        };
        assert!(!is_fault, "{message:#}");
        message
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // Chromium shuts down in good order when its pipe closes.
        drop(self.browser.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.browser.kill().and_then(|()| self.browser.wait());
    }
}

fn chromium() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    (["chromium", "chromium-browser", "google-chrome"].iter())
        .flat_map(|name| env::split_paths(&path).map(move |folder| folder.join(name)))
        .find(|program| program.exists())
        .expect("Chromium is on PATH")
}
