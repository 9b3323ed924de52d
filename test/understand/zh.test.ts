import { describe, expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { assentIn, choose } from "../../src/understand/choice.js";
import { reflex } from "../../src/understand/reflex.js";

const languages = ["en", "de", "es", "zh"];
const lamp = { verbs: ["on", "off", "set", "color", "white"], state: { value: "on", level: 50, kelvin: 4000 } };
const KINDS = {
  light: lamp,
  switch: { verbs: ["on", "off"], state: { value: "off" } },
  fan: { verbs: ["on", "off", "set"], levelStep: 25, state: { value: "on", level: 50 } },
  cover: { verbs: ["open", "close", "stop", "set"], state: { value: "open", level: 50 } },
  valve: { verbs: ["open", "close"], state: { value: "closed" } },
  lock: { verbs: ["lock", "unlock"], state: { value: "locked" } },
  climate: {
    verbs: ["on", "off", "temperature", "mode"],
    modes: ["off", "heat", "cool", "dry", "fan_only", "auto"],
    unit: "°C",
    state: { value: "cool", target: 24 },
  },
  media_player: {
    verbs: ["on", "off", "set", "play", "pause", "next", "previous", "mute", "unmute"],
    state: { value: "playing", level: 30 },
  },
  vacuum: { verbs: ["start", "stop", "pause", "dock"], state: { value: "docked" } },
  scene: { verbs: ["run"] },
  todo: { verbs: ["add", "complete", "remove"], state: { value: "2", items: ["牛奶", "鸡蛋"] } },
};

/** Each device is "kind name room class", and its name is its id. */
function homeOf(devices, areas = []) {
  const home = new Home(100);
  for (const device of devices) {
    const [kind, name, area, deviceClass] = device.split(" ").map((part) => part.replaceAll("_", " ") || undefined);
    const sort = kind.replace(" ", "_");
    const { state = { value: "20" }, ...spec } = KINDS[sort] ?? { verbs: [] };
    const reports = Object.keys(state);
    home.put({ id: name, source: "file", kind: sort, name, area, deviceClass, reports, send: async () => {}, ...spec });
    home.report(name, state, true);
  }
  home.setAreas(areas);
  return home;
}

const flat = homeOf([
  ...["light 客厅吊灯 客厅", "light 落地灯 客厅", "light 卧室灯 卧室", "light 床头灯 卧室", "light 台灯 书房"],
  ...["light 厨房灯 厨房", "light 卫生间灯 卫生间", "switch 热水器 卫生间", "switch 加湿器 卧室", "fan 风扇 书房"],
  ...["cover 客厅窗帘 客厅 curtain", "cover 卧室窗帘 卧室 curtain", "climate 客厅空调 客厅", "climate 卧室空调 卧室"],
  ...["media_player 电视 客厅 tv", "media_player 音箱 书房 speaker", "vacuum 扫地机器人", "lock 大门 玄关"],
  ...["valve 浇花阀 阳台", "scene 观影模式", "todo 购物清单", "todo 待办事项", "weather 天气"],
  ...["sensor 客厅温度 客厅 temperature", "sensor 卧室湿度 卧室 humidity", "binary_sensor 厨房窗户 厨房 window"],
]);

const house = homeOf(
  [
    ...["light 主卧吸顶灯 主卧", "light 次卧吸顶灯 次卧", "light 客厅主灯 客厅", "light 客厅灯带 客厅"],
    ...["light 过道灯 过道", "light 射灯1 餐厅", "light 射灯2 餐厅", "cover 车库门 车库 garage", "lock 入户门锁 玄关"],
    ...["climate 地暖 客厅", "switch 鱼缸插座 客厅 outlet", "switch 空气净化器 主卧", "scene 回家", "scene 睡眠模式"],
  ],
  Object.entries({ 主卧: "二楼", 次卧: "二楼", 客厅: "一楼", 餐厅: "一楼" }).map(([name, floor]) => ({
    name,
    floor: { name: floor },
  })),
);

const english = homeOf([
  ...["light Kitchen_Light Kitchen", "light Desk_Lamp Office", "cover Bedroom_Blinds Bedroom blind"],
  ...["switch Coffee_Machine Kitchen", "lock Front_Door Hall"],
]);

/** A plan in a few words: "on 台灯", "get 大门", "ask", or "nothing". */
function gist(plan) {
  if (plan?.question) return "ask";
  const words = ({ name, args }) =>
    name === "get_current_time"
      ? "time"
      : `${args.action ?? "get"}${args.value ?? ""}${args.text ? `:${args.text}` : ""} ${[args.name].flat().sort().join("+")}`;
  return plan?.calls.map(words).join("; ") || "nothing";
}

const SCENES = {
  flat: { home: flat },
  bedroom: { home: flat, area: "卧室" },
  study: { home: flat, area: "书房" },
  afterLamp: { home: flat, recent: ["厨房灯"], wish: { verb: "off" } },
  afterAircon: { home: flat, recent: ["客厅空调"], wish: { amount: 26, unit: "degrees" } },
  house: { home: house },
  english: { home: english },
};

const read = (text, scene) => gist(reflex(text, { ...SCENES[scene], languages }));

/** By scene: the sentence, and the plan that it should give. Model-labelled. */
const CASES = {
  flat: [
    ["开个台灯", "on 台灯"],
    ["把厨房灯灭了", "off 厨房灯"],
    ["关掉厕所的灯", "off 卫生间灯"],
    ["打开客厅的窗帘", "open 客厅窗帘"],
    ["客厅窗帘开一半", "set50 客厅窗帘"],
    ["客厅窗帘开到七成", "set70 客厅窗帘"],
    ["打开空调", "ask"],
    ["台灯调暗点", "set30 台灯"],
    ["台灯能不能再亮点", "set70 台灯"],
    ["台灯调到最亮", "set100 台灯"],
    ["台灯变红", "color:red 台灯"],
    ["客厅空调26度", "temperature26 客厅空调"],
    ["卧室空调25.5度", "temperature25.5 卧室空调"],
    ["卧室空调温度低一点", "temperature23 卧室空调"],
    ["卧室空调开制热", "mode:heat 卧室空调"],
    ["风扇开大一点", "set75 风扇"],
    ["电视大点声", "set40 电视"],
    ["电视声音小点", "set20 电视"],
    ["把电视的声音关掉", "mute 电视"],
    ["把电视声音打开", "unmute 电视"],
    ["先把电视停一下", "pause 电视"],
    ["音箱切下一首", "next 音箱"],
    ["去把客厅扫一下", "start 扫地机器人"],
    ["扫地机回家吧", "dock 扫地机器人"],
    ["让扫地机停下来", "stop 扫地机器人"],
    ["大门上锁", "lock 大门"],
    ["大门解锁", "unlock 大门"],
    ["给花浇点水", "open 浇花阀"],
    ["把浇花阀关上", "close 浇花阀"],
    ["来个观影模式", "run 观影模式"],
    ["购物清单里加上燕麦奶", "add:燕麦奶 购物清单"],
    ["把苹果和香蕉加到购物清单里", "add:苹果 购物清单; add:香蕉 购物清单"],
    ["删除购物清单里的牛奶", "remove:牛奶 购物清单"],
    ["看看购物清单", "get 购物清单"],
    ["台灯开没开", "get 台灯"],
    ["能帮我看看大门锁了吗", "get 大门"],
    ["客厅热不热", "get 客厅温度"],
    ["卧室潮不潮", "get 卧室湿度"],
    ["明天多少度", "get 天气"],
    ["今天星期几", "time"],
    ["打开台灯和风扇", "on 台灯; on 风扇"],
    ["把电视关了把台灯打开", "off 电视; on 台灯"],
    ["把厨房和卫生间的灯关了", "off 厨房灯; off 卫生间灯"],
    ["把所有的灯关掉，卧室除外", "off 卫生间灯+厨房灯+台灯+客厅吊灯+落地灯"],
    ["台灯调亮10%", "set60 台灯"],
    ["台灯调暗到百分之二十", "set20 台灯"],
    ["台灯色温三千", "white3000 台灯"],
    ["台灯调成蓝色的", "color:blue 台灯"],
    ["客厅空调温度调大一度", "temperature25 客厅空调"],
    ["所有空调关掉", "off 卧室空调+客厅空调"],
    ["卧室窗帘全打开", "open 卧室窗帘"],
    ["风扇开到最大", "set100 风扇"],
    ["把风扇停掉", "off 风扇"],
    ["电视继续播放", "play 电视"],
    ["把里脊肉加到购物清单", "add:里脊肉 购物清单"],
    ["把开心果加入购物清单", "add:开心果 购物清单"],
    ["把调料加入购物清单", "add:调料 购物清单"],
    ["把灯泡加到购物清单", "add:灯泡 购物清单"],
    ["把切片面包加到购物清单", "add:切片面包 购物清单"],
    ["把花生加到购物清单", "add:花生 购物清单"],
    ["在待办事项里添加交电费", "add:交电费 待办事项"],
    ["把购物清单里的牛奶标记为已完成", "complete:牛奶 购物清单"],
    ["厨房的窗户是开着的吗", "get 厨房窗户"],
    ["卧室空调还开着吗", "get 卧室空调"],
    ["有几个窗帘没关", "get 卧室窗帘+客厅窗帘"],
    ["打开台灯并调到百分之四十", "on 台灯; set40 台灯"],
    ["台灯和床头灯都关掉", "off 台灯; off 床头灯"],
    ["关掉客厅的灯，落地灯别关", "off 客厅吊灯"],
    ["打开风扇，哦不，是加湿器", "on 加湿器"],
    ["除了客厅的，空调都关掉", "off 卧室空调"],
    ["把台灯调到55%的亮度", "set55 台灯"],
    ["客厅太热了调到23度", "temperature23 客厅空调"],
    ["卧室空调除湿", "mode:dry 卧室空调"],
    ["客厅窗帘拉上一点", "set30 客厅窗帘"],
    ["风扇风速降一档", "set25 风扇"],
    ["音箱声音五十", "set50 音箱"],
    ["给热水器通电", "on 热水器"],
    ["客厅和卧室的空调都打开", "on 客厅空调; on 卧室空调"],
    ["打开厨房灯、台灯和风扇", "on 厨房灯; on 台灯; on 风扇"],
    ["台灯调到30%，风扇关掉", "set30 台灯; off 风扇"],
    ["除了台灯和床头灯，其余的灯都关上", "off 卧室灯+卫生间灯+厨房灯+客厅吊灯+落地灯"],
    ["关闭所有灯光", "off 卧室灯+卫生间灯+厨房灯+台灯+客厅吊灯+床头灯+落地灯"],
    ["把三个西红柿加到购物清单", "add:三个西红柿 购物清单"],
    ["添加洗衣液到购物清单", "add:洗衣液 购物清单"],
    ["把给妈妈打电话加到待办", "add:给妈妈打电话 待办事项"],
    ["把电池加到购物清单", "add:电池 购物清单"],
    ["念一下待办", "get 待办事项"],
    ["扫地机器人扫完了吗", "get 扫地机器人"],
    ["热水器开着不", "get 热水器"],
    ["洗手间的灯打开哈", "on 卫生间灯"],
    ["床头灯亮度最低", "set1 床头灯"],
    ["让床头灯变成粉色", "color:pink 床头灯"],
    ["床头灯调成冷白光", "white6000 床头灯"],
    ["床头灯色温调低", "white3300 床头灯"],
    ["床头灯暗一些", "set30 床头灯"],
    ["卧室空调开十八度", "temperature18 卧室空调"],
    ["卧室空调下调3度", "temperature21 卧室空调"],
    ["卧室空调换成自动模式", "mode:auto 卧室空调"],
    ["电视声音调高5", "set35 电视"],
    ["客厅拉窗帘", "close 客厅窗帘"],
    ["暂停清扫", "pause 扫地机器人"],
    ["购物清单添加酸奶、面包和咖啡", "add:酸奶 购物清单; add:面包 购物清单; add:咖啡 购物清单"],
    ["把两斤排骨加到购物清单", "add:两斤排骨 购物清单"],
    ["风扇有没有关", "get 风扇"],
    ["把台灯关了，再把大门锁上", "off 台灯; lock 大门"],
    ["客厅灯关了，卧室窗帘拉上", "off 客厅吊灯+落地灯; close 卧室窗帘"],
    ["我要洗澡了，把热水器烧上", "on 热水器"],
    ["太热了把客厅空调打开", "on 客厅空调"],
    ["天黑了，把厨房灯打开", "on 厨房灯"],
    ["把厨房灯关了省点电", "off 厨房灯"],
    ["我有点头疼，落地灯关掉", "off 落地灯"],
    ["把电视关了，孩子要写作业", "off 电视"],
    ["把电视给掐了", "off 电视"],
    ["台灯摁灭", "off 台灯"],
    ["热水器不用开着了", "off 热水器"],
    ["厨房灯需要关掉", "off 厨房灯"],
    ["是不是可以把台灯关一下", "off 台灯"],
    ["厨房灯忘关了，帮我关一下", "off 厨房灯"],
    ["让扫地机器人歇会儿", "pause 扫地机器人"],
    ["厨房黑咕隆咚的", "set75 厨房灯"],
    ["客厅热得要命", "temperature23 客厅空调"],
    ["电视震得耳朵疼", "set20 电视"],
    ["卧室阳光太刺眼了", "close 卧室窗帘"],
    ["卧室空气太干了", "on 加湿器"],
    ["客厅满地都是猫毛", "start 扫地机器人"],
    ["阳台的花都蔫了", "open 浇花阀"],
    ["家里没酱油了", "add:酱油 购物清单"],
    ["鸡蛋吃完了，加到购物清单", "add:鸡蛋 购物清单"],
    ["我们得买点洗洁精", "add:洗洁精 购物清单"],
    ["牛奶已经买回来了，勾掉", "complete:牛奶 购物清单"],
    ["鸡蛋不用买了", "remove:鸡蛋 购物清单"],
    ["我还有哪些事没做", "get 待办事项"],
    ["出门用不用穿外套", "get 天气"],
  ],
  bedroom: [
    ["把灯关了", "off 卧室灯+床头灯"],
    ["屋里太黑了", "set75 卧室灯+床头灯"],
    ["空调太冷了", "temperature25 卧室空调"],
    ["有点儿热", "temperature23 卧室空调"],
    ["拉上窗帘", "close 卧室窗帘"],
    ["空调开一下", "on 卧室空调"],
    ["灯光柔和一点", "set30 卧室灯+床头灯"],
    ["开窗帘", "open 卧室窗帘"],
    ["这里湿度多少", "get 卧室湿度"],
  ],
  afterLamp: [
    ["再打开", "on 厨房灯"],
    ["还有卫生间的", "off 卫生间灯"],
    ["还有台灯", "off 台灯"],
    ["关了吗", "get 厨房灯"],
    ["亮点", "set70 厨房灯"],
    ["调到一半", "set50 厨房灯"],
  ],
  afterAircon: [
    ["再低一度", "temperature23 客厅空调"],
    ["再高一点", "temperature25 客厅空调"],
    ["卧室也调成26度", "temperature26 卧室空调"],
    ["把它关了", "off 客厅空调"],
    ["不对，二十七", "temperature27 客厅空调"],
  ],
  house: [
    ["关闭二楼所有的灯", "off 主卧吸顶灯+次卧吸顶灯"],
    ["打开主卧大灯", "on 主卧吸顶灯"],
    ["打开走廊的灯", "on 过道灯"],
    ["打开二号射灯", "on 射灯2"],
    ["关上车库门", "close 车库门"],
    ["开净化器", "on 空气净化器"],
    ["启动回家模式", "run 回家"],
    ["打开地暖", "on 地暖"],
    ["鱼缸断电", "off 鱼缸插座"],
    ["打开卧室的灯", "ask"],
    ["车库门关了吗", "get 车库门"],
    ["打开门锁", "unlock 入户门锁"],
    ["打开客卧的灯", "nothing"],
    ["一楼的灯全部打开", "on 客厅主灯+客厅灯带+射灯1+射灯2"],
    ["餐厅射灯全开", "on 射灯1+射灯2"],
    ["车库门开一下", "open 车库门"],
    ["地暖调到二十二度", "temperature22 地暖"],
    ["次卧开灯", "on 次卧吸顶灯"],
    ["楼下的灯关掉", "off 客厅主灯+客厅灯带+射灯1+射灯2"],
    ["把灯条变紫", "color:purple 客厅灯带"],
    ["睡眠模式", "run 睡眠模式"],
  ],
  english: [
    ["打开厨房的灯", "on Kitchen Light"],
    ["关台灯", "off Desk Lamp"],
    ["打开咖啡机", "on Coffee Machine"],
    ["把前门锁上", "lock Front Door"],
    ["拉上卧室的窗帘", "close Bedroom Blinds"],
    ["前门锁了吗", "get Front Door"],
  ],
  study: [
    ["把这里的灯打开", "on 台灯"],
    ["小点声", "set20 音箱"],
    ["切歌", "next 音箱"],
    ["继续播放", "play 音箱"],
  ],
};

const NO_REQUESTS = [
  ...["别开台灯", "七点开台灯", "如果下雨就关窗帘", "打开车库的灯"],
  ...["十九点三十开台灯", "电视不要关", "等会儿关电视", "你会开灯吗"],
  ...["台灯打不开", "空调太费电了", "今天好热", "谁开的电视"],
  ...["快点", "你把大门打开了", "大门千万别开", "我去开门"],
  ...["开门红", "电视一会儿再关", "我想买个空调", "开心"],
  ...["把电视搬到卧室", "十五号打开热水器", "没人关电视", "给我讲个笑话"],
  ...["好的", "我才不要开电视", "干嘛关电视", "空调已经调到26度了"],
  ...["晚点再锁门", "我在听音乐", "外面太黑了", "关闭闹钟"],
  ...["一点钟开门", "开饭", "停电了"],
  ...["孩子嚷嚷着，把电视打开", "说明书上写着，打开加湿器", "打开台灯，逗你玩的"],
  ...["谢谢你帮我开台灯", "闹钟一响，拉开卧室窗帘", "吃完晚饭，关厨房灯"],
  ...["太热了就开风扇", "天黑了再开台灯", "电视应该关了吧"],
  ...["需要打开热水器吗", "大门锁好了", "台灯可以不关"],
  ...["热水器用完了", "家里没人了", "我吃完了", "我该买个新风扇了吗"],
];

describe("reflex in Chinese", () => {
  for (const [scene, cases] of Object.entries(CASES)) {
    it.each(cases)(`${scene}: %s`, (text, plan) => expect(read(text, scene)).toBe(plan));
  }

  it.each(NO_REQUESTS)("changes nothing for %s", (text) => expect(read(text, "flat")).toMatch(/^(nothing|get [^;]+)$/));

  it("takes the example that it gives for a list", () => {
    expect(read("把燕麦奶添加到购物清单。", "flat")).toBe("add:燕麦奶 购物清单");
  });

  it.each([
    ["卧室的", "open 卧室窗帘"],
    ["客厅那个", "open 客厅窗帘"],
    ["第二个", "open 卧室窗帘"],
    ["两个都", "open 卧室窗帘+客厅窗帘"],
    ["都要", "open 卧室窗帘+客厅窗帘"],
    ["不是卧室的", "nothing"],
  ])("takes %s as the answer to which one", (text, plan) => {
    const scene = { home: flat, languages };
    expect(gist(choose(text, reflex("拉开窗帘", scene).question, scene))).toBe(plan);
  });

  it.each([
    ["好的", "yes"],
    ["嗯，可以", "yes"],
    ["是的，谢谢", "yes"],
    ["不用了", "no"],
    ["算了吧", "no"],
    ["不可以", "no"],
    ["不好", "no"],
    ["不确定", undefined],
    ["可以吗", undefined],
  ])("takes %s as %s", (text, answer) => expect(assentIn(text, { home: flat, languages })).toBe(answer));
});
