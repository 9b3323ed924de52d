// Generated from Kconfig.json by `npm run generate`.

export interface Config {
  /** A file in boards/, here or in the data folder. Detected from the device tree when not set. */
  readonly BOARD: string;
  /** The least severe messages written to stderr. */
  readonly LOG_LEVEL: "debug" | "info" | "warn" | "error";
  /** Never download anything. What is missing is named instead. */
  readonly OFFLINE: boolean;
  /** Notice at once that the network has gone or returned. */
  readonly NETWORK_WATCH: boolean;
  /** Backups that Mote takes by itself and keeps, as before a migration or a restore. */
  readonly BACKUPS_MAX: number;
  /** Size of the trace file before it is rotated. One older file is kept. */
  readonly TRACE_MAX_KB: number;
  /** Resident memory allowed for the whole process tree, models included. */
  readonly MEMORY_BUDGET_MB: number;
  /** Shedding starts when less than this is left of the budget, the cgroup limit or MemAvailable. */
  readonly MEMORY_RESERVE_MB: number;
  /** Preallocated blocks for tool output, so the number of tools that can stream output at once. */
  readonly POOL_BLOCKS: number;
  /** Size of one pool block. Tool output past it is cut and marked. */
  readonly TOOL_OUTPUT_MAX_KB: number;
  /** Messages that may run or wait, over all chats. Any more are refused as busy. */
  readonly INBOX_DEPTH_MAX: number;
  /** Messages that may run or wait in one chat. */
  readonly CHAT_DEPTH_MAX: number;
  /** Frames on their way out of one channel before progress frames are dropped. Replies never are. */
  readonly OUTBOX_DEPTH_MAX: number;
  /** Size of one incoming chat frame. */
  readonly FRAME_MAX_KB: number;
  /** Handle plain commands and questions with no model. When false, every request goes to a model. */
  readonly REFLEX: boolean;
  /** The files in languages/ that requests may be in. The first is for replies when the words do not show one. */
  readonly LANGUAGES: readonly string[];
  /** Model calls in one turn. */
  readonly LOOP_STEPS_MAX: number;
  /** Time for one turn, on top of MODEL_WAIT_S. */
  readonly TURN_TIMEOUT_S: number;
  /** Stored chats for each channel. The least recently used one is deleted to make room. */
  readonly SESSIONS_MAX: number;
  /** Size of one stored chat. Its oldest turns are dropped past this. */
  readonly SESSION_MAX_KB: number;
  /** eco tries the cheapest remote back end first, premium the dearest, auto goes by the request. local-only uses none. */
  readonly LLM_PROFILE: "auto" | "eco" | "premium" | "local-only";
  /** Whether the remote back ends or the local model go first. The other kind takes over on failure. */
  readonly LLM_PREFER: "remote" | "local";
  /** Requests that may use or wait for a model. Any more are refused as busy, so reflex keeps its room. */
  readonly LLM_QUEUE_MAX: number;
  /** Longest reply of a model. Never more than a quarter of its context is used. */
  readonly LLM_REPLY_TOKENS: number;
  /** How long an answer that does not depend on the moment is reused. 0 turns the cache off. */
  readonly LLM_CACHE_S: number;
  /** Where models are downloaded. When unset, mote/models in the user's cache folder. */
  readonly MODEL_DIR: string;
  /** The hub that catalogue names and hf: URIs are fetched from. Set it to use a mirror. */
  readonly MODEL_HUB_URL: string;
  /** How long a request waits for a download. If more is needed, the reply gives the progress instead. */
  readonly MODEL_WAIT_S: number;
  /** A catalogue name, a GGUF path, a hf: URI, or none. With none, no local model of any kind runs. */
  readonly LLM_LOCAL_MODEL: string;
  /** Context size in tokens. */
  readonly LLM_LOCAL_CONTEXT: number;
  /** Run the general model on a GPU, if node-llama-cpp has a build for it here. */
  readonly LLM_LOCAL_GPU: "off" | "auto" | "vulkan" | "cuda";
  /** Threads for inference. 0 chooses from the cores that are free. */
  readonly LLM_LOCAL_THREADS: number;
  /** Unload the model after this long without a request. 0 keeps it loaded. */
  readonly LLM_LOCAL_IDLE_S: number;
  /** Replace the model process when it shows no progress for this long. */
  readonly LLM_LOCAL_STALL_S: number;
  /** Load the model at start and keep it loaded. /readyz waits for it. */
  readonly LLM_LOCAL_PRELOAD: boolean;
  /** The encoder that reads requests which reflex cannot: all-MiniLM-L6-v2 in any form of LLM_LOCAL_MODEL, or none. */
  readonly INTERPRETER_MODEL: string;
  /** The encoder that finds devices, notes and passages by meaning, in any form of LLM_LOCAL_MODEL, or none. */
  readonly EMBEDDING_MODEL: string;
  /** Unload the encoders after this long without a request. 0 keeps them loaded. */
  readonly INTERPRETER_IDLE_S: number;
  /** Load the encoders at start and keep them loaded. /readyz waits for them. */
  readonly INTERPRETER_PRELOAD: boolean;
  /** An OpenAI-compatible server, with or without /v1 or /chat/completions, or the name of a preset. */
  readonly LLM_REMOTE_URL: string;
  /** Its API key. */
  readonly LLM_REMOTE_KEY: string;
  /** The model to ask it for. A preset has a default, and servers that hold one model need none. */
  readonly LLM_REMOTE_MODEL: string;
  /** Its context size in tokens. Mote works with less when the server shows that it has less. */
  readonly LLM_REMOTE_CONTEXT: number;
  /** Its place among the remote back ends. The lowest number goes first. */
  readonly LLM_REMOTE_PRIORITY: number;
  /** Its cost tier. auto is the preset's, or else low. No daily cap stops a free one that has no price. */
  readonly LLM_REMOTE_TIER: "auto" | "free" | "low" | "medium" | "high";
  /** What a million tokens cost, as INPUT/OUTPUT or INPUT/CACHED/OUTPUT, in a currency of your choice. */
  readonly LLM_REMOTE_PRICE: string;
  /** How long any remote back end may stay silent before the next takes over. */
  readonly LLM_REMOTE_TIMEOUT_S: number;
  /** How hard a remote model is asked to think. default leaves it to the server. */
  readonly LLM_REASONING: "default" | "none" | "low" | "medium" | "high";
  /** Reasoning that runs past this is cut off, and the model is asked again without it. */
  readonly LLM_REASONING_TOKENS: number;
  /** Paid back ends are skipped once a day has cost this much, in the currency of the prices. 0 is no cap. */
  readonly LLM_DAILY_COST_MAX: number;
  /** The same in tokens, for the back ends that have no price. 0 is no cap. */
  readonly LLM_DAILY_TOKENS_MAX: number;
  /** The server or preset for questions about pictures. When unset, the first remote back end. */
  readonly VISION_URL: string;
  /** Its API key. */
  readonly VISION_KEY: string;
  /** The model for pictures, on either server. */
  readonly VISION_MODEL: string;
  /** Its prices, in the form of LLM_REMOTE_PRICE. */
  readonly VISION_PRICE: string;
  /** An HTTP proxy for remote models, downloads and the web tools. When unset, HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply. */
  readonly PROXY_URL: string;
  /** Which actions wait for an owner's yes. */
  readonly APPROVAL: "always" | "risky" | "never";
  /** How long a question stays open. */
  readonly APPROVAL_TIMEOUT_S: number;
  /** Calls of a sensitive tool in 60 s. Risky calls of any tool count as sensitive. */
  readonly TOOL_RATE_MAX: number;
  /** Size of the arguments of one call. */
  readonly TOOL_INPUT_MAX_KB: number;
  /** Time for one call. */
  readonly TOOL_TIMEOUT_S: number;
  /** Size of the action journal before it is rotated. One older file is kept. The default holds over 10,000 device commands. */
  readonly JOURNAL_MAX_KB: number;
  /** Offer the tools that read, write, edit, list and search files, confined to workspace/ in the data folder. */
  readonly FILE_TOOLS: boolean;
  /** Patterns for paths in the workspace that no tool may list, read or write. One with no slash matches at any depth. */
  readonly FILE_BLOCK: readonly string[];
  /** allowlist runs the programs of SHELL_ALLOW with no shell; full hands the command to sh; deny refuses all. */
  readonly SHELL_POLICY: "allowlist" | "full" | "deny";
  /** Programs that run_shell and job_start may start, each alone or with fixed first arguments, such as git status. */
  readonly SHELL_ALLOW: readonly string[];
  /** Background programs that may run at once. */
  readonly JOBS_MAX: number;
  /** A background program is stopped after this long. */
  readonly JOB_TIMEOUT_S: number;
  /** Topic filters that the mqtt_publish tool may write to. */
  readonly MQTT_PUBLISH_ALLOW: readonly string[];
  /** Topic filters that the mqtt_read tool may read. */
  readonly MQTT_READ_ALLOW: readonly string[];
  /** Offer exact arithmetic, a checklist, and a way to ask the user to choose. */
  readonly WORK_TOOLS: boolean;
  /** Offer the tools for pages, search, news and weather. */
  readonly WEB_TOOLS: boolean;
  /** Host names, addresses and ranges (192.168.1.0/24) on private networks that tools may fetch from. */
  readonly WEB_ALLOW_PRIVATE: readonly string[];
  /** A SearXNG server with its JSON format switched on, for search and news. */
  readonly SEARXNG_URL: string;
  /** An API key for Tavily, for search and news when SearXNG is not set or fails. */
  readonly TAVILY_KEY: string;
  /** Tavily's address. */
  readonly TAVILY_URL: string;
  /** The town, or latitude,longitude, whose weather is meant when a request names none. */
  readonly WEATHER_PLACE: string;
  /** Open-Meteo's forecast server. */
  readonly WEATHER_URL: string;
  /** Open-Meteo's server for finding a town. */
  readonly GEOCODING_URL: string;
  /** Offer the tools for CPU, memory, disk, battery, network and systemd. */
  readonly BOARD_TOOLS: boolean;
  /** Drive the pins, sensors and ports that the board file names. */
  readonly HARDWARE: boolean;
  /** The folder that holds sys/ and proc/. Change it in a container, or to test against a made-up tree. */
  readonly SYSTEM_ROOT: string;
  /** Offer the tools that take a photo and ask a vision model about a picture. */
  readonly CAMERA_TOOLS: boolean;
  /** The camera: rpicam, a V4L2 device such as /dev/video0, or the http(s) URL of a snapshot. */
  readonly CAMERA: string;
  /** A Music Player Daemon, as mpd://HOST:PORT, or mpd://:PASSWORD@HOST:PORT. */
  readonly MPD_URL: string;
  /** Tell the model of the skills in skills/, here and in the data folder. */
  readonly SKILLS: boolean;
  /** Offer run_code, and the script tools in scripts/ in the data folder. */
  readonly SANDBOX: boolean;
  /** Time that one script may compute for, not counting its calls of tools. */
  readonly SANDBOX_CPU_MS: number;
  /** Memory that one script may use. */
  readonly SANDBOX_MEMORY_MB: number;
  /** Modules that export tools, by path. They run inside Mote with all of its rights. */
  readonly PLUGINS: readonly string[];
  /** Make tools of the documents in openapi/ in the data folder. */
  readonly OPENAPI: boolean;
  /** Use the tools of the servers in mcp.json in the data folder. */
  readonly MCP_CLIENT: boolean;
  /** Serve Mote's tools at /mcp, to holders of WS_TOKEN. */
  readonly MCP_SERVER: boolean;
  /** Find devices through Home Assistant's MQTT discovery format. */
  readonly MQTT_DISCOVERY: boolean;
  /** The topic under which devices announce themselves. */
  readonly MQTT_DISCOVERY_PREFIX: string;
  /** Find devices through Zigbee2MQTT's own device list. */
  readonly ZIGBEE2MQTT: boolean;
  /** The base topic of each Zigbee2MQTT bridge. */
  readonly ZIGBEE2MQTT_BASE_TOPIC: readonly string[];
  /** Find devices through Tasmota's own discovery. */
  readonly TASMOTA: boolean;
  /** The topic under which Tasmota devices announce themselves. */
  readonly TASMOTA_DISCOVERY_PREFIX: string;
  /** Devices that are kept. Any more are listed as skipped. */
  readonly DEVICES_MAX: number;
  /** How long a reply waits for a device to report its new state. */
  readonly CONFIRM_WAIT_MS: number;
  /** How long a device that has started to move is watched, to send a notice if it does not arrive. */
  readonly CONFIRM_NOTICE_S: number;
  /** A measurement that has not been updated for this long is said to be stale. */
  readonly READING_STALE_S: number;
  /** Home Assistant, as a source of devices. It is off when unset. */
  readonly HA_URL: string;
  /** A long-lived access token of an administrator. */
  readonly HA_TOKEN: string;
  /** A PEM file with the private CA that signed its certificate. */
  readonly HA_CA_FILE: string;
  /** Serve chat over WebSocket, and /healthz and /readyz. */
  readonly WS: boolean;
  /** The address to listen on. */
  readonly WS_HOST: string;
  /** The port to listen on. 0 takes a free one. */
  readonly WS_PORT: number;
  /** The bearer token that makes a client an owner. Generated on first start when unset. */
  readonly WS_TOKEN: string;
  /** Host names by which this port is reached, besides its addresses and the board's own name. */
  readonly WS_NAMES: readonly string[];
  /** Serve the console at /. */
  readonly CONSOLE: boolean;
  /** Serve /api, which the console needs, and /v1 and /metrics. */
  readonly HTTP_API: boolean;
  /** Open WebSocket connections. */
  readonly WS_CLIENTS_MAX: number;
  /** Encrypt the whole port. With no WS_CERT_FILE, Mote makes a certificate of its own, which clients pin. */
  readonly WS_TLS: boolean;
  /** A PEM file with the port's certificate. */
  readonly WS_CERT_FILE: string;
  /** A PEM file with the key of that certificate. */
  readonly WS_KEY_FILE: string;
  /** The broker, or embedded for one inside Mote on loopback. MQTT is off when unset. */
  readonly MQTT_URL: string;
  /** The loopback port of the embedded broker. A free one is used if this is 0 or taken. */
  readonly MQTT_EMBEDDED_PORT: number;
  /** The user to log in as. */
  readonly MQTT_USERNAME: string;
  /** That user's password. */
  readonly MQTT_PASSWORD: string;
  /** A PEM file with the private CA that signed the broker's certificate. */
  readonly MQTT_CA_FILE: string;
  /** A PEM file with the client certificate. */
  readonly MQTT_CERT_FILE: string;
  /** A PEM file with the key of the client certificate. */
  readonly MQTT_KEY_FILE: string;
  /** When unset, one that is unique to this installation. */
  readonly MQTT_CLIENT_ID: string;
  /** Size of one incoming MQTT message of any kind. */
  readonly MQTT_PAYLOAD_MAX_KB: number;
  /** Take chat messages over MQTT. */
  readonly MQTT_CHAT: boolean;
  /** The topic filter that requests arrive on. */
  readonly MQTT_TOPIC_IN: string;
  /** The topic for replies. An MQTT 5 response topic must lie under it. */
  readonly MQTT_TOPIC_OUT: string;
  /** Holds online or offline, retained. The last will sets offline. */
  readonly MQTT_TOPIC_STATUS: string;
  /** What MQTT senders may do. Choose owner only if the broker limits who can publish requests. */
  readonly MQTT_ROLE: "guest" | "member" | "owner";
  /** Listen on this board's microphone while the service runs. */
  readonly VOICE: boolean;
  /** The microphone: an ALSA device, pipewire or pipewire:TARGET, or file:PATH for a WAV file or a pipe of 16 kHz 16-bit mono samples. */
  readonly VOICE_INPUT: string;
  /** The loudspeaker: an ALSA device, pipewire or pipewire:TARGET, file:PATH to write a WAV file, or none. */
  readonly VOICE_OUTPUT: string;
  /** The room that this board's microphone is in. */
  readonly VOICE_AREA: string;
  /** What a speaker may do. Anyone within earshot can speak, so an owner can be anyone. */
  readonly VOICE_ROLE: "guest" | "member" | "owner";
  /** The language that is listened for. */
  readonly VOICE_LANGUAGE: string;
  /** What hears the wake word: builtin, which transcribes all speech on this board; a Wyoming server as tcp://HOST:PORT; or none, for push-to-talk. */
  readonly VOICE_WAKE: string;
  /** The wake word: any phrase for builtin, or one that the Wyoming server has a model for. */
  readonly VOICE_WAKE_WORD: string;
  /** The silence that ends a request. */
  readonly VOICE_PAUSE_MS: number;
  /** The longest request. */
  readonly VOICE_SPEECH_MAX_S: number;
  /** Questions in a row that are listened to with no new wake word. */
  readonly VOICE_FOLLOW_UPS_MAX: number;
  /** Speech to text: builtin, hub, a Wyoming server as tcp://HOST:PORT, an OpenAI-compatible server by its URL, or volcengine. */
  readonly STT: string;
  /** For builtin: whisper-tiny, whisper-base (when unset), whisper-small, or a folder with a Whisper export for sherpa-onnx or the original safetensors. Otherwise the server's name for a model, or a Volcengine cluster. */
  readonly STT_MODEL: string;
  /** The API key or access token of that service. */
  readonly STT_KEY: string;
  /** Text to speech, in the same forms as STT. */
  readonly TTS: string;
  /** For builtin: a Piper voice's name (en_US-ljspeech-medium when unset), or the path of its .onnx file. Otherwise the server's name for a voice. */
  readonly TTS_VOICE: string;
  /** An OpenAI-compatible server's name for its speech model, or a Volcengine cluster. */
  readonly TTS_MODEL: string;
  /** The API key or access token of that service. */
  readonly TTS_KEY: string;
  /** How long a speech back end may stay silent. */
  readonly SPEECH_TIMEOUT_S: number;
  /** Unload the built-in engine after this long without use, unless a microphone is open. 0 keeps it. */
  readonly SPEECH_IDLE_S: number;
  /** The id of your Volcengine speech app. */
  readonly VOLCENGINE_APP_ID: string;
  /** Volcengine's address. */
  readonly VOLCENGINE_URL: string;
  /** Serve as a Wyoming conversation agent on this port, for Home Assistant. 0 is off. */
  readonly WYOMING_PORT: number;
  /** The address to listen on. The protocol has no login. */
  readonly WYOMING_HOST: string;
  /** What its senders may do. */
  readonly WYOMING_ROLE: "guest" | "member" | "owner";
  /** Wyoming satellites that Mote serves itself, each as tcp://HOST:PORT, or tcp://HOST:PORT/ROOM. */
  readonly VOICE_SATELLITES: readonly string[];
  /** Accept nodes on the WebSocket port. Other boards reach it only if WS_HOST lets them. */
  readonly HUB: boolean;
  /** Nodes that can be paired. */
  readonly HUB_NODES_MAX: number;
  /** Let openvela nodes pair. They sign nothing, so whoever reaches the port can pose as one. */
  readonly HUB_UNSIGNED: boolean;
  /** What a request that a node passes on may do at most. With none, nodes borrow nothing. */
  readonly HUB_NODE_ROLE: "none" | "guest" | "member";
  /** Time between heartbeats. A link that misses two is cut. */
  readonly HUB_TICK_S: number;
  /** Announce this hub on the local network, for nodes whose HUB_URL is mdns. */
  readonly HUB_MDNS: boolean;
  /** A Mote hub, OpenClaw gateway or openvela hub to join, or mdns to look for one. It is off when unset. */
  readonly HUB_URL: string;
  /** A pairing code of a Mote hub, or the shared token of an OpenClaw gateway. */
  readonly HUB_TOKEN: string;
  /** The SHA-256 fingerprint of the hub's certificate. No other certificate is accepted. */
  readonly HUB_FINGERPRINT: string;
  /** What a hub or a fleet calls this board. Its host name when unset. */
  readonly NODE_NAME: string;
  /** The room that this board is in. Its devices and requests that name none are in it. */
  readonly NODE_AREA: string;
  /** The tools that the hub may call. A * stands for any text. */
  readonly NODE_TOOLS: readonly string[];
  /** The devices that the hub may see and command, by name or id. A * stands for any text. */
  readonly NODE_DEVICES: readonly string[];
  /** Put this board's outputs to their safe level once the hub has been lost for this long. 0 leaves them alone. */
  readonly NODE_SAFE_AFTER_S: number;
  /** Pass what this board cannot handle on to a Mote hub, and have the hub embed its notes. */
  readonly NODE_BORROW: boolean;
  /** A bot's token from BotFather. Telegram is off when unset. */
  readonly TELEGRAM_TOKEN: string;
  /** The Bot API server. */
  readonly TELEGRAM_URL: string;
  /** User ids that count as paired, each as ID or ID:ROLE. See also mote chats. */
  readonly TELEGRAM_ALLOW: readonly string[];
  /** A Feishu or Lark app's id. Feishu is off when unset. */
  readonly FEISHU_APP_ID: string;
  /** That app's secret. */
  readonly FEISHU_APP_SECRET: string;
  /** For Lark, https://open.larksuite.com. */
  readonly FEISHU_URL: string;
  /** Open ids that count as paired, each as ID or ID:ROLE. */
  readonly FEISHU_ALLOW: readonly string[];
  /** An iLink bot's token, which mote chats login wechat sets. WeChat is off when unset. */
  readonly WECHAT_TOKEN: string;
  /** The iLink server. */
  readonly WECHAT_URL: string;
  /** User ids that count as paired, each as ID or ID:ROLE. */
  readonly WECHAT_ALLOW: readonly string[];
  /** The name of a group of agents that share MQTT_TOPIC_IN, each request going to one of them. It needs MQTT 5. */
  readonly FLEET: string;
  /** Lend this agent's embedder to the others, or borrow theirs. The texts cross the broker. */
  readonly FLEET_VECTORS: boolean;
  /** Show this agent in Home Assistant, through MQTT discovery. */
  readonly FLEET_DISCOVERY: boolean;
  /** The home's time zone, such as Europe/Berlin. The machine's own when unset, which takes less memory. */
  readonly TIME_ZONE: string;
  /** The home's latitude and longitude, such as 52.52,13.40, for sunrise and sunset. */
  readonly LOCATION: string;
  /** Timers, reminders and schedules. */
  readonly SCHEDULE: boolean;
  /** Timers, reminders and schedules that can be kept. */
  readonly SCHEDULE_MAX: number;
  /** How late a job may still run, unless it says otherwise. Reminders, and steps that switch off, close or lock, run however late. */
  readonly SCHEDULE_LATE_S: number;
  /** Time between looks at HEARTBEAT.md. 0 for never. */
  readonly HEARTBEAT_S: number;
  /** Notices that are kept for chats that cannot be reached. */
  readonly NOTICES_MAX: number;
  /** A Home Assistant service, such as notify.notify, that gets each notice that cannot be delivered. */
  readonly NOTICE_HA_SERVICE: string;
  /** An MQTT topic that gets each notice that cannot be delivered. */
  readonly NOTICE_TOPIC: string;
  /** Rules that react to devices, topics, webhooks and times. */
  readonly RULES: boolean;
  /** Rules that can be kept. */
  readonly RULES_MAX: number;
  /** The least time between two runs of a rule, unless it says otherwise. */
  readonly RULE_COOLDOWN_S: number;
  /** How many rules may set each other off in a row before that is stopped as a loop. */
  readonly RULE_CHAIN_MAX: number;
  /** Let a topic or a webhook set off a risky action. Whoever can publish there can then unlock the door. */
  readonly RULE_REMOTE_RISK: boolean;
  /** Tasks of several steps, and sub-agents. */
  readonly TASKS: boolean;
  /** Tasks that can be unfinished. As many finished ones are kept. */
  readonly TASKS_MAX: number;
  /** Tasks that run side by side. Others wait, by priority. */
  readonly TASKS_RUNNING_MAX: number;
  /** Steps of one plan. */
  readonly TASK_STEPS_MAX: number;
  /** How often a task is planned again after a bad plan or result. */
  readonly TASK_REPLANS_MAX: number;
  /** A task pauses those of lower priority while it runs, and then judges whether each may go on. */
  readonly TASK_IMPACT_CONTROL: boolean;
  /** How long a model has for that judgement. */
  readonly TASK_IMPACT_WAIT_S: number;
  /** Keep what Mote is told to remember, and recall it. */
  readonly NOTES: boolean;
  /** Notes in all. Past that, a new one is refused. */
  readonly NOTES_MAX: number;
  /** Answer from the documents of mote knowledge add. */
  readonly KNOWLEDGE: boolean;
  /** The size of one document. */
  readonly KNOWLEDGE_FILE_MAX_MB: number;
  /** Passages of all documents together. A page makes about four. */
  readonly KNOWLEDGE_PASSAGES_MAX: number;
  /** What notes and documents may add to a prompt. A small context gives them less. */
  readonly RECALL_TOKENS_MAX: number;
  /** How vectors are stored and sent to other boards. */
  readonly VECTOR_PRECISION: "int8" | "float16" | "float32";
  /** Repeat without a model what a model has worked out before. read-only learns nothing new. */
  readonly EXPERIENCE: "on" | "read-only" | "off";
  /** Lessons in all. The learned one that was used longest ago makes room. */
  readonly EXPERIENCE_MAX: number;
  /** An OpenAI-compatible server, with or without /v1 or /chat/completions, or the name of a preset. */
  readonly LLM_REMOTE2_URL: string;
  /** Its API key. */
  readonly LLM_REMOTE2_KEY: string;
  /** The model to ask it for. A preset has a default, and servers that hold one model need none. */
  readonly LLM_REMOTE2_MODEL: string;
  /** Its context size in tokens. Mote works with less when the server shows that it has less. */
  readonly LLM_REMOTE2_CONTEXT: number;
  /** Its place among the remote back ends. The lowest number goes first. */
  readonly LLM_REMOTE2_PRIORITY: number;
  /** Its cost tier. auto is the preset's, or else low. No daily cap stops a free one that has no price. */
  readonly LLM_REMOTE2_TIER: "auto" | "free" | "low" | "medium" | "high";
  /** What a million tokens cost, as INPUT/OUTPUT or INPUT/CACHED/OUTPUT, in a currency of your choice. */
  readonly LLM_REMOTE2_PRICE: string;
  /** An OpenAI-compatible server, with or without /v1 or /chat/completions, or the name of a preset. */
  readonly LLM_REMOTE3_URL: string;
  /** Its API key. */
  readonly LLM_REMOTE3_KEY: string;
  /** The model to ask it for. A preset has a default, and servers that hold one model need none. */
  readonly LLM_REMOTE3_MODEL: string;
  /** Its context size in tokens. Mote works with less when the server shows that it has less. */
  readonly LLM_REMOTE3_CONTEXT: number;
  /** Its place among the remote back ends. The lowest number goes first. */
  readonly LLM_REMOTE3_PRIORITY: number;
  /** Its cost tier. auto is the preset's, or else low. No daily cap stops a free one that has no price. */
  readonly LLM_REMOTE3_TIER: "auto" | "free" | "low" | "medium" | "high";
  /** What a million tokens cost, as INPUT/OUTPUT or INPUT/CACHED/OUTPUT, in a currency of your choice. */
  readonly LLM_REMOTE3_PRICE: string;
  /** An OpenAI-compatible server, with or without /v1 or /chat/completions, or the name of a preset. */
  readonly LLM_REMOTE4_URL: string;
  /** Its API key. */
  readonly LLM_REMOTE4_KEY: string;
  /** The model to ask it for. A preset has a default, and servers that hold one model need none. */
  readonly LLM_REMOTE4_MODEL: string;
  /** Its context size in tokens. Mote works with less when the server shows that it has less. */
  readonly LLM_REMOTE4_CONTEXT: number;
  /** Its place among the remote back ends. The lowest number goes first. */
  readonly LLM_REMOTE4_PRIORITY: number;
  /** Its cost tier. auto is the preset's, or else low. No daily cap stops a free one that has no price. */
  readonly LLM_REMOTE4_TIER: "auto" | "free" | "low" | "medium" | "high";
  /** What a million tokens cost, as INPUT/OUTPUT or INPUT/CACHED/OUTPUT, in a currency of your choice. */
  readonly LLM_REMOTE4_PRICE: string;
}
