import "./editor.js";
import "./forms.js";
import "./keyboard.js";
import "./live.js";
import "./watch.js";
