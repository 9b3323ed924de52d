export { Feishu } from "./feishu.js";
export { ChatServer } from "./server.js";
export { tunnelTo } from "./tunnel.js";
export { Weixin } from "./weixin.js";
