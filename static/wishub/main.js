import "./editor.js";
import "./forms.js";
import "./keyboard.js";
import "./live.js";
import "./scrollers.js";
import "./watch.js";
