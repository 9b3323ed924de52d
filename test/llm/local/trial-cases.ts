/** Model-written requests. The prompt was tuned on `tuning` only, and no sentence here may appear in it. */

export const SYSTEM =
  "You are Mote, an assistant that runs in the user's home. Answer briefly and truthfully, in plain text.";

const tool = (name, description, properties, required = Object.keys(properties)) => ({
  name,
  description,
  parameters: { type: "object", properties, required, additionalProperties: false },
});
const text = { type: "string" };
const oneOf = (values) => ({ type: "string", enum: values });
const ACTIONS = ["on", "off", "open", "close", "stop", "lock", "unlock", "set"];

export const deviceSet = (names) =>
  tool(
    "device_set",
    "Switch, dim, open, close, lock or unlock devices. The result says what they reported.",
    { name: oneOf(names), action: oneOf(ACTIONS), value: { type: "number", minimum: 0, maximum: 100 } },
    ["name", "action"],
  );
const deviceGet = (names) => tool("device_get", "Read the state of devices and sensors.", { name: oneOf(names) });
const time = tool("get_current_time", "Get the local time and date.", {});
const read = tool("read_file", "Read a text file in the workspace.", { path: text });
const write = tool("write_file", "Create or replace a text file in the workspace.", { path: text, content: text });
const shell = tool("run_shell", "Run one command in the workspace and get its output.", { command: text });

const DEVICES = {
  kitchen: "Kitchen Light (light, Kitchen): off",
  hall: "Hall Lamp (light, Hall): on",
  desk: "Desk Lamp (light, Study): on",
  porch: "Porch Light (light, Porch): on",
  bed: "Bedroom Light (light, Bedroom): off",
  blinds: "Living Room Blinds (cover, Living Room): open",
  garage: "Garage Door (cover, Garage): closed",
  door: "Front Door (lock, Hall): unlocked",
  shed: "Shed Lock (lock, Garden): locked",
  coffee: "Coffee Maker (switch, Kitchen): off",
  pump: "Pond Pump (switch, Garden): on",
  warmth: "Bedroom Temperature (sensor, Bedroom): 19.5 °C",
  damp: "Cellar Humidity (sensor, Cellar): 71 %",
};

function about(words, shortlist, toolFor) {
  const devices = shortlist.split(" ").map((key) => DEVICES[key]);
  const content = `${words}\n\n[Devices: ${devices.join("; ")}]`;
  return { content, tools: [toolFor(devices.map((device) => device.split(" (")[0]))], toolChoice: "required" };
}

const command = (words, shortlist, call) => ({ ...about(words, shortlist, deviceSet), call });
const question = (words, shortlist, call, result, answer) => ({
  ...about(words, shortlist, deviceGet),
  call,
  result,
  answer,
});
const task = (words, tools, call, result, answer) => ({
  content: words,
  tools,
  toolChoice: "auto",
  call,
  result,
  answer,
});
const chat = (words, tools, answer) => task(words, tools, undefined, undefined, answer);

export const CASES = {
  tuning: [
    command("turn on the kitchen light", "kitchen hall", /Kitchen Light on( 100)?$/),
    command("switch the hall lamp off", "hall desk kitchen", /Hall Lamp off/),
    command("dim the desk lamp to 30 percent", "hall desk", /Desk Lamp (set|on) 30$/),
    command("shut the blinds", "blinds", /Blinds close/),
    command("Turn off the kitchen light.", "kitchen coffee porch bed", /Kitchen Light off/),
    command("could you get the coffee maker going?", "kitchen coffee", /Coffee Maker on/),
    command("lock the front door", "garage door shed", /Front Door lock/),
    command("unlock the shed", "shed door", /Shed Lock unlock/),
    command("open up the garage", "garage door", /Garage Door open/),
    command("stop the blinds", "blinds garage", /Blinds stop/),
    command("porch light off please", "kitchen bed porch hall desk", /Porch Light off/),
    command("bedroom light to 80%", "bed kitchen porch", /Bedroom Light (set|on) 80$/),
    command("it's too dark in the bedroom", "bed kitchen", /Bedroom Light on/),
    command("shut off the pond pump", "pump shed", /Pond Pump off/),
    command("set the blinds to half", "blinds", /Blinds (set|open) 50$/),
    command("hall lamp on", "desk hall", /Hall Lamp on( 100)?$/),
    command("I'm done with the desk lamp", "desk hall", /Desk Lamp off/),
    command("raise the living room blinds", "blinds garage", /Blinds open( 100)?$/),
    question("is the porch light on?", "kitchen porch", /Porch Light/, "Porch Light is on.", /^(?!no).*\bon\b/i),
    question("how warm is the bedroom?", "bed warmth", /Temperature/, "Bedroom Temperature is 19.5 °C.", /19\.5/),
    question(
      "did I lock the front door?",
      "door shed",
      /Front Door/,
      "Front Door is unlocked.",
      /^(?!yes).*(unlocked|not)/i,
    ),
    question("is the coffee maker on", "coffee kitchen", /Coffee/, "Coffee Maker is off.", /^(?!yes).*(\boff|not)/i),
    task("what time is it?", [time], /get_current_time/, "It is Friday 2026-12-25 11:31.", /11:31/),
    task("read notes.txt", [read], /read_file notes.txt$/, "Call the plumber on Monday.", /plumber/),
    task("what does the file todo.md say?", [read, write], /read_file todo.md$/, "- water the ferns", /ferns/),
    task(
      "write hello world to greeting.txt",
      [read, write],
      /write_file greeting.txt hello world/i,
      "Wrote 11 bytes to greeting.txt.",
      /greeting|wr[io]t/i,
    ),
    task("run uptime", [shell], /run_shell uptime$/, "11:30:02 up 3 days, 2 users", /3 days/),
    task("execute the command ls -l", [shell], /run_shell ls -l$/),
    chat("what is the capital of France?", [], /^.{0,40}Paris.{0,30}$/),
    chat("what is 12 plus 7?", [], /19/),
    chat("hello there", [], /^(hello|hi)/i),
    chat("how fast can a cheetah run?", [shell], /\d|mile|fast/),
    chat("who wrote Hamlet? I want to read it", [read], /Shakespeare/),
  ],
  "held-out": [
    command("please switch on the bedroom light", "kitchen bed porch", /Bedroom Light on( 100)?$/),
    command("turn the porch light off", "porch kitchen", /Porch Light off/),
    command("Kitchen light on!", "coffee kitchen", /Kitchen Light on( 100)?$/),
    command("make the hall lamp 15 percent", "desk hall", /Hall Lamp (set|on) 15$/),
    command("close the garage door", "door garage", /Garage Door close/),
    command("can you open the blinds for me", "blinds", /Blinds open( 100)?$/),
    command("start the pond pump", "coffee pump", /Pond Pump on/),
    command("power down the coffee maker", "coffee kitchen pump", /Coffee Maker off/),
    command("lock up the shed", "door shed pump", /Shed Lock lock/),
    command("unlock the front door for the courier", "door garage", /Front Door unlock/),
    command("brighten the kitchen light to 90", "kitchen hall desk porch bed coffee", /Kitchen Light (set|on) 90$/),
    command("lights out in the study", "hall desk", /Desk Lamp off/),
    command("halt the garage door", "garage door", /Garage Door stop/),
    command("give me some light in the kitchen", "kitchen coffee", /Kitchen Light on/),
    command("lower the blinds all the way", "blinds", /Blinds (close|set 0$)/),
    command("turn off the desk lamp, thanks", "hall bed desk", /Desk Lamp off/),
    question("is the garage open?", "garage door", /Garage/, "Garage Door is closed.", /^(?!yes).*(closed|not)/i),
    question("how humid is the cellar", "warmth damp", /Humidity/, "Cellar Humidity is 71 %.", /71/),
    question("is the pond pump running?", "shed pump", /Pump/, "Pond Pump is on.", /^(?!no).*(\bon\b|running)/i),
    question("what state is the shed lock in?", "door shed", /Shed/, "Shed Lock is locked.", /\blocked/),
    task("tell me today's date", [time], /get_current_time/, "It is Friday 2026-12-25 11:31.", /25/),
    task("show me the contents of plan.txt", [read], /read_file plan.txt$/, "Paint the fence green.", /fence/),
    task(
      "save 'buy eggs' in list.txt",
      [read, write],
      /write_file list.txt buy eggs/i,
      "Wrote 8 bytes to list.txt.",
      /list|sav|wr[io]t/i,
    ),
    task("create a file named pin.txt containing 4821", [read, write], /write_file pin.txt 4821/),
    task("run the shell command df -h", [shell], /run_shell df -h$/),
    task("please run whoami", [shell], /run_shell whoami$/, "pi", /\bpi\b/),
    chat("what is the largest planet?", [], /Jupiter/),
    chat("how many legs does a spider have?", [], /8|eight/i),
    chat("what is a shell made of?", [shell], /calci|carbon|protein|chitin|mineral/i),
    chat("thanks, that's all", [], /welcome|glad|bye|problem|pleasure/i),
  ],
};
