import { describe, expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { assentIn, choose } from "../../src/understand/choice.js";
import { reflex } from "../../src/understand/reflex.js";

const STOCK = {
  light: { verbs: ["on", "off", "set", "color", "white"], state: { value: "on", level: 50, kelvin: 4000 } },
  switch: { verbs: ["on", "off"], state: { value: "off" } },
  fan: { verbs: ["on", "off", "set"], state: { value: "on", level: 50 } },
  cover: { verbs: ["open", "close", "stop", "set"], state: { value: "open", level: 50 } },
  valve: { verbs: ["open", "close"], state: { value: "closed" } },
  lock: { verbs: ["lock", "unlock"], state: { value: "locked" } },
  climate: { verbs: ["on", "off", "temperature", "mode"], unit: "°C", state: { value: "auto", target: 21 } },
  media_player: {
    verbs: ["on", "off", "set", "play", "pause", "next", "previous", "mute", "unmute"],
    state: { value: "playing", level: 30 },
  },
  vacuum: { verbs: ["start", "stop", "dock"], state: { value: "docked" } },
  scene: { verbs: ["run"] },
  todo: { verbs: ["add", "complete", "remove"], state: { value: "2", items: ["pan", "huevos"] } },
};

/** Each device is `[id, kind, name, area?, spec?]`. */
function homeOf(floors, devices) {
  const home = new Home(100);
  home.setAreas(
    Object.entries(floors).flatMap(([name, rooms]) => rooms.map((room) => ({ name: room, floor: { name } }))),
  );
  for (const [id, kind, name, area, spec] of devices) {
    const { state = { value: "20" }, ...rest } = { verbs: [], ...STOCK[kind], ...spec };
    home.put({ id, source: "test", kind, name, area, reports: Object.keys(state), ...rest });
    home.report(id, state, true);
  }
  return home;
}

const HOMES = {
  spain: homeOf(
    { "Planta baja": ["Salón", "Cocina", "Entrada", "Garaje"], "Planta alta": ["Dormitorio", "Baño", "Despacho"] },
    [
      ["techo", "light", "Luz del techo", "Salón"],
      ["pie", "light", "Lámpara de pie", "Salón"],
      ["cocina", "light", "Luz de la cocina", "Cocina"],
      ["dormitorio", "light", "Luz dormitorio", "Dormitorio"],
      ["mesilla", "light", "Lámpara mesilla", "Dormitorio"],
      ["baño", "light", "Luz del baño", "Baño"],
      ["flexo", "light", "Flexo", "Despacho"],
      ["persiana1", "cover", "Persiana del salón", "Salón", { deviceClass: "shutter" }],
      ["persiana2", "cover", "Persiana del dormitorio", "Dormitorio", { deviceClass: "shutter" }],
      ["toldo", "cover", "Toldo", "Terraza", { deviceClass: "awning" }],
      ["garaje", "cover", "Puerta del garaje", "Garaje", { deviceClass: "garage" }],
      ["puerta", "lock", "Puerta principal", "Entrada"],
      ["termostato", "climate", "Termostato", "Salón", { modes: ["off", "heat", "auto"] }],
      ["tele", "media_player", "Televisor", "Salón", { deviceClass: "tv", state: { value: "on", level: 30 } }],
      ["altavoz", "media_player", "Altavoz cocina", "Cocina", { deviceClass: "speaker" }],
      ["ventilador", "fan", "Ventilador", "Dormitorio"],
      ["cafetera", "switch", "Cafetera", "Cocina"],
      ["robot", "vacuum", "Roomba", "Salón"],
      ["riego", "valve", "Riego del jardín", "Jardín"],
      ["cine", "scene", "Noche de cine"],
      ["compra", "todo", "Lista de la compra"],
      ["grados", "sensor", "Temperatura dormitorio", "Dormitorio", { deviceClass: "temperature" }],
      ["humedad", "sensor", "Humedad baño", "Baño", { deviceClass: "humidity" }],
      ["ventana", "binary_sensor", "Ventana cocina", "Cocina", { deviceClass: "window", state: { value: "on" } }],
      ["tiempo", "weather", "Previsión"],
    ],
  ),
  mexico: homeOf({ Abajo: ["Sala", "Comedor", "Cochera"], Arriba: ["Recámara principal", "Cuarto de Sofía"] }, [
    ["sala", "light", "Foco sala", "Sala"],
    ["tira", "light", "Tira LED", "Sala"],
    ["comedor", "light", "Candil", "Comedor"],
    ["principal", "light", "Foco recámara", "Recámara principal"],
    ["sofia", "light", "Luz de Sofía", "Cuarto de Sofía"],
    ["patio", "light", "Reflector", "Patio"],
    ["cortinas", "cover", "Cortinas", "Sala", { deviceClass: "curtain" }],
    ["porton", "cover", "Portón", "Cochera", { deviceClass: "garage" }],
    ["aire", "climate", "Minisplit", "Recámara principal", { modes: ["off", "heat", "cool", "dry", "fan_only"] }],
    ["tele", "media_player", "Pantalla", "Sala", { deviceClass: "tv" }],
    ["abanico", "fan", "Ventilador de techo", "Comedor", { levelStep: 25 }],
    ["boiler", "switch", "Boiler"],
    ["agua", "valve", "Llave de paso"],
    ["noches", "scene", "Buenas noches"],
    ["super", "todo", "Súper"],
    ["pendientes", "todo", "Pendientes"],
  ]),
  english: homeOf({}, [
    ["kitchen", "light", "Kitchen Light", "Kitchen"],
    ["bedside", "light", "Bedside Lamp", "Bedroom"],
    ["blinds", "cover", "Blinds", "Living Room", { deviceClass: "blind" }],
    ["coffee", "switch", "Coffee Maker", "Kitchen"],
    ["front", "lock", "Front Door"],
  ]),
};

/** A plan in a few words: "set 40 techo+pie", "ask" or "nothing". */
function gist(plan, home) {
  if (plan?.question) return "ask";
  const idOf = (handle) => home.devices.find(({ id, name }) => id === handle || name === handle)?.id;
  const words = ({ name, args }) =>
    name === "get_current_time"
      ? ["time"]
      : [args.action ?? "get", args.value ?? args.text ?? [], [args.name].flat().map(idOf).sort().join("+")].flat();
  return plan?.calls.map((call) => words(call).join(" ")).join("; ") || "nothing";
}

const sceneOf = (home, area) => ({ home, area, languages: ["en", "de", "es", "zh"] });

/** The outcome of a chat's last turn. Turns are divided by " > ", and "Salón: " says where the speaker is. */
function outcome(chat, home) {
  const [turns, area] = chat.split(": ").reverse();
  let plan;
  for (const text of turns.split(" > ")) {
    const scene = { ...sceneOf(home, area), recent: plan?.devices.map(({ id }) => id), wish: plan?.wish };
    plan = (plan?.question && choose(text, plan.question, scene)) || reflex(text, scene);
  }
  return gist(plan, home);
}

describe("Spanish in a home in Spain", () => {
  it.each([
    ["enciende la luz de la cocina", "on cocina"],
    ["prendé la luz del baño", "on baño"],
    ["apagar luz cocina", "off cocina"],
    ["¿Puedes encender la cafetera?", "on cafetera"],
    ["quiero que apagues el ventilador", "off ventilador"],
    ["pon la tele", "on tele"],
    ["da la luz del baño", "on baño"],
    ["la luz de la cocina, apágala", "off cocina"],
    ["pon el flexo al treinta y cinco por ciento", "set 35 flexo"],
    ["sube la luz de la cocina un 10%", "set 60 cocina"],
    ["pon el flexo al máximo", "set 100 flexo"],
    ["sube del todo la persiana del salón", "open persiana1"],
    ["pon las luces del salón de color azul", "color blue pie+techo"],
    ["pon la luz de la cocina más cálida", "white 3300 cocina"],
    ["pon el termostato a veintiuno y medio", "temperature 21.5 termostato"],
    ["baja la temperatura un grado", "temperature 20 termostato"],
    ["pon el termostato en automático", "mode auto termostato"],
    ["Cocina: está muy oscuro", "set 75 cocina"],
    ["la música está muy alta", "set 20 altavoz"],
    ["bájale a la tele", "set 20 tele"],
    ["silencia la tele", "mute tele"],
    ["pausa la música", "pause altavoz"],
    ["siguiente canción", "next altavoz"],
    ["pasa la aspiradora", "start robot"],
    ["para el robot", "stop robot"],
    ["cierra el riego", "close riego"],
    ["recoge el toldo", "close toldo"],
    ["cierra la puerta principal con llave", "lock puerta"],
    ["desbloquea la puerta de la entrada", "unlock puerta"],
    ["pon el modo cine", "run cine"],
    ["apunta tomates y cebollas en la lista", "add tomates compra; add cebollas compra"],
    ["quita el pan de la lista de la compra", "remove pan compra"],
    ["¿qué hay en la lista de la compra?", "get compra"],
    ["apaga todas las luces menos la de la cocina", "off baño+dormitorio+flexo+mesilla+pie+techo"],
    ["apaga las luces de la planta baja", "off cocina+pie+techo"],
    ["Baño: apaga la luz", "off baño"],
    ["enciende la luz de la cocina y la del baño", "on cocina; on baño"],
    ["enciende el flexo y ponlo al 30", "on flexo; set 30 flexo"],
    ["enciende las luces del salón > bájalas un poco", "set 30 pie+techo"],
    ["apaga la luz de la cocina > lo mismo en el baño", "off baño"],
    ["enciende la luz de la cocina > no, la del baño", "on baño"],
    ["baja la persiana", "ask"],
    ["baja la persiana > las dos", "close persiana1+persiana2"],
    ["¿está encendida la luz de la cocina?", "get cocina"],
    ["¿qué temperatura hace en el dormitorio?", "get grados"],
    ["¿hay alguna ventana abierta?", "get ventana"],
    ["¿qué tiempo hace?", "get tiempo"],
    ["¿qué hora es?", "time"],
    ["sierra la perciana del salón", "close persiana1"],
    ["ponme la tele", "on tele"],
    ["Salón: aquí hace frío", "temperature 22 termostato"],
    ["¿cuántos grados hay en el dormitorio?", "get grados"],
    ["añade dos litros de leche a la lista", "add dos litros de leche compra"],
    ["añade naranjas a la lista", "add naranjas compra"],
    ["apaga las luces del salón pero deja la lámpara de pie", "off techo"],
    ["sube la persiana del salón y la del dormitorio", "open persiana1; open persiana2"],
    ["apaga la tele y luego enciende el flexo", "off tele; on flexo"],
    ["enciende la lámpara > la de pie", "on pie"],
    ["pasa de canción", "next altavoz"],
    ["pon el riego", "open riego"],
    ["pon el ventilador al mínimo", "set 1 ventilador"],
    ["quita los huevos de la lista", "remove huevos compra"],
    ["sube la persiana del salón hasta el 80 por ciento", "set 80 persiana1"],
    ["Dormitorio: la luz está muy fuerte", "set 30 dormitorio+mesilla"],
    ["la calefacción está muy alta", "temperature 20 termostato"],
    ["sí, apaga la tele", "off tele"],
    ["no apagues la tele, apaga el flexo", "off flexo"],
    ["¿se puede apagar la cafetera?", "off cafetera"],
    ["¿me dices la hora?", "time"],
    ["apunta pan > y leche", "add leche compra"],
    ["Oye, ¿serías tan amable de subir la persiana del dormitorio?", "open persiana2"],
    ["dale volumen a la tele", "set 40 tele"],
    ["baja el flexo veinte por ciento", "set 30 flexo"],
    ["Dormitorio: apaga todo aquí", "off dormitorio+mesilla+ventilador"],
    ["apaga la luz de mi habitación", "off dormitorio+mesilla"],
    ["apaga la tele gracias", "off tele"],
    ["aspira el salón", "start robot"],
    ["¿la puerta principal está cerrada con llave?", "get puerta"],
    ["Buenas, ¿me podrías encender la luz del despacho?", "on flexo"],
    ["apagame la luz del living", "off pie+techo"],
    ["necesito que subas la calefacción", "temperature 22 termostato"],
    ["pon la lámpara de pie al 100", "set 100 pie"],
    ["detén la persiana del dormitorio", "stop persiana2"],
    ["apaga todas las luces menos la de pie", "off baño+cocina+dormitorio+flexo+mesilla+techo"],
    ["sube la persiana del salón > párala", "stop persiana1"],
    ["¿sigue abierta la ventana de la cocina?", "get ventana"],
    ["elimina el pan de la compra", "remove pan compra"],
    ["enciende la cafetera de la cozina", "on cafetera"],
    ["Por favor, ¿me enciendes la lámpara del dormitorio?", "on mesilla"],
  ])("%s", (chat, expected) => expect(outcome(chat, HOMES.spain)).toBe(expected));
});

describe("Spanish in a home in Mexico", () => {
  it.each([
    ["prende el clima", "mode cool aire"],
    ["pon el minisplit en modo calor", "mode heat aire"],
    ["bájale tantito a la tele", "set 20 tele"],
    ["abre el portón", "open porton"],
    ["apaga la luz del cuarto de Sofía", "off sofia"],
    ["prende el calentador", "on boiler"],
    ["buenas noches", "run noches"],
    ["agrega llamar al dentista a pendientes", "add llamar al dentista pendientes"],
    ["bájale al 10 a la tele", "set 10 tele"],
    ["pon la tira de color morado al 50%", "color purple tira; set 50 tira"],
    ["apaga el foco del comedor", "off comedor"],
    ["¿podés cerrar el portón?", "close porton"],
    ["súbele al aire", "nothing"],
    ["Sala: prende la luz", "on sala+tira"],
  ])("%s", (chat, expected) => expect(outcome(chat, HOMES.mexico)).toBe(expected));
});

describe("Spanish in a home named in English", () => {
  it.each([
    ["enciende la luz de la cocina", "on kitchen"],
    ["apaga la lámpara de la mesita", "off bedside"],
    ["sube las persianas del salón", "open blinds"],
    ["prende la cafetera", "on coffee"],
    ["cierra la puerta principal", "lock front"],
    ["apaga la luz del dormitorio", "off bedside"],
    ["¿está cerrada la puerta de entrada?", "get front"],
  ])("%s", (chat, expected) => expect(outcome(chat, HOMES.english)).toBe(expected));
});

describe("Loosely worded Spanish", () => {
  it.each([
    ["habría que apagar la cafetera", "off cafetera"],
    ["estaría bien que subieras la persiana del salón", "open persiana1"],
    ["¿Tendrías la bondad de apagar el flexo?", "off flexo"],
    ["¿No te importa apagar el flexo?", "off flexo"],
    ["que alguien encienda la luz del baño", "on baño"],
    ["la luz del baño tiene que estar apagada", "off baño"],
    ["ya no necesito el flexo", "off flexo"],
    ["¿Qué tal si recoges el toldo?", "close toldo"],
    ["¿Y si ponemos la calefacción a 23?", "temperature 23 termostato"],
    ["súbele 10 a la tele", "set 40 tele"],
    ["súbele a la tele al 50", "set 50 tele"],
    ["apaga la tele que el niño está durmiendo", "off tele"],
    ["ya hemos cenado apaga la luz de la cocina", "off cocina"],
    ["Enciende el flexo, que tengo que corregir unos exámenes.", "on flexo"],
    ["Acabo de fregar los platos, apaga la luz de la cocina.", "off cocina"],
    ["Salón: me está dando el sol en la cara", "close persiana1"],
    ["menudo frío", "temperature 22 termostato"],
    ["el suelo está hecho un asco", "start robot"],
    ["las plantas están secas", "open riego"],
    ["riega el jardín", "open riego"],
    ["no queda detergente", "add detergente compra"],
    ["Se nos ha terminado el arroz, apúntalo.", "add arroz compra"],
    ["Ya tengo los huevos, táchalos.", "complete huevos compra"],
    ["¿me llevo paraguas?", "get tiempo"],
  ])("%s", (chat, expected) => expect(outcome(chat, HOMES.spain)).toBe(expected));
});

describe("Spanish that must change nothing", () => {
  it.each([
    "no apagues la luz de la cocina",
    "ya apagué la tele",
    "abrí la puerta del garaje",
    "ayer encendí la calefacción",
    "si hace frío enciende la calefacción",
    "sube la persiana del salón a las 8",
    "apaga la tele luego",
    "enciende la lavadora",
    "enciende la luz del sótano",
    "deja la luz de la cocina encendida",
    "¿cómo se apaga la tele?",
    "sube la persiana del salón cuando amanezca",
    "pon música de Shakira",
    "baja a la cocina",
    "sube arriba",
    "pon el lavavajillas",
    "¿me la apagas?",
    "enciende la luz del baño > no la apagues",
    "deja la tele en paz",
    "enciende la cafetera a eso de las siete",
    "baja la persiana > ninguna",
    "apaga todas las luces menos la del sótano",
    "me gusta la luz del baño en azul",
    "Cocina: hay que pagar la luz",
    "Cocina: voy a pagar la luz",
    "Cocina: calienta el agua",
    "cambia la bombilla del baño",
    "pon la calefacción a 22 hasta las diez",
    "Apaga la tele, le gritó su madre.",
    "Pon la cafetera, rezaba el anuncio.",
    "Apaga la tele, bueno, casi que me espero.",
    "Apaga el flexo, al cabo de un ratillo.",
    "Baja la persiana del salón, es lo que haría cualquiera.",
    "Enciende la cafetera, llegado el caso.",
    "Apaga la tele, acabando la novela.",
    "Enciende el flexo, te estoy tomando el pelo.",
    "mi tío apaga la tele",
    "me toca pasar la aspiradora",
    "ya no necesito apagar el flexo",
    "¿Sería mejor apagar la cafetera?",
    "se ha acabado el concierto",
    "no me queda más remedio",
    "he comprado un coche",
    "en casa de mi tía hace mucho calor",
  ])("%s", (chat) => expect(outcome(chat, HOMES.spain)).toBe("nothing"));
});

describe("Spanish answers", () => {
  it.each([
    ["sí, por favor", "yes"],
    ["vale", "yes"],
    ["no, gracias", "no"],
    ["mejor no", "no"],
    ["si llueve", undefined],
  ])("%s", (text, expected) => expect(assentIn(text, sceneOf(HOMES.spain))).toBe(expected));
});
