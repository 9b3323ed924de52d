import { describe, expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { assentIn, choose } from "../../src/understand/choice.js";
import { reflex } from "../../src/understand/reflex.js";
import { languagesOf } from "../../src/understand/words/reading.js";
import { addDevice } from "../support/mote.js";

const VERBS = {
  fan: ["on", "off", "set"],
  climate: ["on", "off", "temperature", "mode"],
  media_player: ["on", "off", "set", "play", "pause", "stop", "next", "previous", "mute", "unmute"],
  vacuum: ["start", "stop", "pause", "dock"],
  valve: ["open", "close"],
  todo: ["add", "complete", "remove"],
};
const dimmed = { verbs: ["on", "off", "set", "color", "white"], state: { value: "on", level: 50, kelvin: 4000 } };
const heating = { modes: ["off", "heat"], state: { value: "heat", target: 20 } };
const cover = (deviceClass) => ({ deviceClass, state: { value: "open", level: 50 } });
const sensor = (deviceClass, value) => ({ deviceClass, state: { value } });

/** Each device is `[kind, name, area, spec]`. */
function homeOf(floors, devices) {
  const home = new Home(100);
  home.setAreas(
    Object.entries(floors).flatMap(([floor, rooms]) => rooms.map((name) => ({ name, floor: { name: floor } }))),
  );
  for (const [kind, name, area, spec] of devices) {
    addDevice(home, kind, name, { area, ...(VERBS[kind] && { verbs: VERBS[kind] }), ...spec });
  }
  return home;
}

const homes = {
  house: homeOf({ Erdgeschoss: ["Wohnzimmer", "Küche", "Flur"], Obergeschoss: ["Schlafzimmer", "Bad", "Büro"] }, [
    ["light", "Stehlampe", "Wohnzimmer", dimmed],
    ["light", "Deckenlicht", "Wohnzimmer", dimmed],
    ["light", "Küchenlicht", "Küche", dimmed],
    ["light", "Flurlicht", "Flur", dimmed],
    ["light", "Nachttischlampe links", "Schlafzimmer", dimmed],
    ["light", "Nachttischlampe rechts", "Schlafzimmer", dimmed],
    ["light", "Spiegelleuchte", "Bad", dimmed],
    ["light", "Schreibtischlampe", "Büro", dimmed],
    ["switch", "Kaffeemaschine", "Küche"],
    ["switch", "Lichterkette", "Terrasse"],
    ["fan", "Ventilator", "Schlafzimmer", { state: { value: "on", level: 50 } }],
    ["cover", "Rollladen Wohnzimmer", "Wohnzimmer", cover("shutter")],
    ["cover", "Rollladen Küche", "Küche", cover("shutter")],
    ["cover", "Vorhang", "Schlafzimmer", cover("curtain")],
    ["cover", "Markise", "Terrasse", cover("awning")],
    ["cover", "Garagentor", "Garage", cover("garage")],
    ["lock", "Haustür", "Flur"],
    ["climate", "Heizung Wohnzimmer", "Wohnzimmer", heating],
    ["climate", "Heizung Bad", "Bad", heating],
    ["climate", "Klimaanlage", "Büro", { modes: ["off", "cool", "dry", "auto"], state: { value: "cool", target: 24 } }],
    ["media_player", "Fernseher", "Wohnzimmer", { deviceClass: "tv", state: { value: "on", level: 30 } }],
    ["media_player", "Küchenradio", "Küche", { deviceClass: "speaker", state: { value: "playing", level: 30 } }],
    ["vacuum", "Robbi", "Flur"],
    ["valve", "Bewässerung", "Garten"],
    ["scene", "Filmabend"],
    ["scene", "Gute Nacht"],
    ["todo", "Einkaufsliste"],
    ["todo", "Aufgaben"],
    ["weather", "Wetter"],
    ["sensor", "Temperatur Schlafzimmer", "Schlafzimmer", sensor("temperature", "18")],
    ["sensor", "Außentemperatur", "Garten", sensor("temperature", "4")],
    ["sensor", "Luftfeuchtigkeit Bad", "Bad", sensor("humidity", "60")],
    ["binary_sensor", "Badfenster", "Bad", sensor("window", "on")],
    ["binary_sensor", "Küchenfenster", "Küche", sensor("window", "off")],
  ]),
  flat: homeOf({}, [
    ["light", "Luster", "Stube", dimmed],
    ["light", "Decke", "Vorzimmer", dimmed],
    ["light", "Deckenlampe", "Kinderzimmer", dimmed],
    ["light", "Nachtlicht", "Kinderzimmer", dimmed],
    ["light", "Balkon LED-Streifen", "Balkon", dimmed],
    ["switch", "Steckdose Drucker", "Arbeitszimmer"],
    ["switch", "Luefter", "WC"],
    ["cover", "Storen", "Stube", cover("blind")],
    ["lock", "Wohnungstür", "Vorzimmer"],
    ["climate", "Thermostat", "Stube", heating],
    ["media_player", "Sonos", "Stube", { deviceClass: "speaker", state: { value: "paused", level: 30 } }],
    ["sensor", "Stromverbrauch", undefined, sensor("power", "300")],
  ]),
  english: homeOf({}, [
    ["light", "Ceiling Light", "Kitchen", dimmed],
    ["light", "Floor Lamp", "Living Room", dimmed],
    ["switch", "Coffee Maker", "Kitchen"],
    ["lock", "Front Door", "Hall"],
    ["todo", "Shopping List"],
  ]),
};

/** A plan in a few words. "nothing" is an abstention or a refusal. */
function gist(plan, home) {
  if (plan?.question) return "ask";
  const told = ({ name, args }) => {
    if (name === "get_current_time") return "time";
    const names = [args.name].flat().map((handle) => home.get(handle)?.name ?? handle);
    return [args.action ?? "get", args.value ?? args.text ?? [], names.sort().join("+")].flat().join(" ");
  };
  return plan?.calls.map(told).join("; ") || "nothing";
}

/** `after` is the chat's request before this one. */
function read(text, { home: key = "house", area, after } = {}) {
  const home = homes[key];
  const scene = { home, area, languages: ["en", "de"] };
  const last = after ? reflex(after, scene) : undefined;
  const chat = { ...scene, recent: last?.devices.map(({ id }) => id), wish: last?.wish };
  const chosen = last?.question && choose(text, last.question, chat);
  return gist(chosen || reflex(text, chat), home);
}

function check(title, cases) {
  it.each(cases.map(([text, expected, context]) => [text, expected, context]))(title, (text, expected, context) => {
    expect(read(text, context)).toBe(expected);
  });
}

describe("German", () => {
  check("carries out %s", [
    ["Mach das Licht in der Küche an", "on Küchenlicht"],
    ["Licht im Wohnzimmer einschalten", "on Deckenlicht+Stehlampe"],
    ["Wohnzimmerlicht aus", "off Deckenlicht+Stehlampe"],
    ["Mach hier das Licht aus", "off Deckenlicht+Stehlampe", { area: "Wohnzimmer" }],
    ["Schalt die Lichterkette ein", "on Lichterkette"],
    ["Die Deckenlampe im Wohnzimmer ausmachen", "off Deckenlicht"],
    ["Beide Nachttischlampen aus", "off Nachttischlampe links+Nachttischlampe rechts"],
    ["Stehlampe auf fünfundsiebzig Prozent", "set 75 Stehlampe"],
    ["Mach die Stehlampe heller", "set 75 Stehlampe"],
    ["Stehlampe auf volle Helligkeit", "set 100 Stehlampe"],
    ["Färbe das Deckenlicht grün", "color green Deckenlicht"],
    ["Mach alle Rollläden zu", "close Rollladen Küche+Rollladen Wohnzimmer"],
    ["Zieh den Vorhang zu", "close Vorhang"],
    ["Fahr die Markise aus", "open Markise"],
    ["Mach die Garage zu", "close Garagentor"],
    ["Schließ die Haustür ab", "lock Haustür"],
    ["Schließ die Haustür auf", "unlock Haustür"],
    ["Stell die Heizung im Bad auf 23 Grad", "temperature 23 Heizung Bad"],
    ["Heizung im Wohnzimmer auf 21,5", "temperature 21.5 Heizung Wohnzimmer"],
    ["Dreh die Heizung im Wohnzimmer um ein Grad runter", "temperature 19 Heizung Wohnzimmer"],
    ["Es ist zu dunkel hier", "set 75 Küchenlicht", { area: "Küche" }],
    ["Stell die Klima auf Entfeuchten", "mode dry Klimaanlage"],
    ["Lauter", "set 40 Küchenradio"],
    ["Pause", "pause Küchenradio"],
    ["Schalt den Fernseher stumm", "mute Fernseher"],
    ["Starte den Staubsauger", "start Robbi"],
    ["Bewässerung an", "open Bewässerung"],
    ["Gute Nacht", "run Gute Nacht"],
    ["Füge Hafermilch zu Einkaufsliste hinzu.", "add Hafermilch Einkaufsliste"],
    ["Schreib Eier und Mehl auf den Einkaufszettel", "add Eier Einkaufsliste; add Mehl Einkaufsliste"],
    ["Hak Brot auf der Einkaufsliste ab", "complete Brot Einkaufsliste"],
    ["Mach das Licht in Küche und Flur aus", "off Küchenlicht; off Flurlicht"],
    ["Mach das Licht in der Küche an, nein, im Flur", "on Flurlicht"],
    ["Mach das Licht im Wohnzimmer an", "on Luster", { home: "flat" }],
    ["Storen abe", "close Storen", { home: "flat" }],
    ["Mach den Lüfter im Klo an", "on Luefter", { home: "flat" }],
    ["Drucker einschalten", "on Steckdose Drucker", { home: "flat" }],
    ["Spiel die Musik weiter", "play Sonos", { home: "flat" }],
    ["Mach die Kaffeemaschine an", "on Coffee Maker", { home: "english" }],
    ["Stehlampe im Wohnzimmer aus", "off Floor Lamp", { home: "english" }],
    ["Haustür abschließen", "lock Front Door", { home: "english" }],
    ["Mach die Steh Lampe an", "on Stehlampe"],
    ["Schließ die Haustür und stell die Heizung im Bad auf 20 Grad", "lock Haustür; temperature 20 Heizung Bad"],
    ["Ich möchte, dass du den Fernseher ausmachst", "off Fernseher"],
    ["Mach Licht", "on Flurlicht", { area: "Flur" }],
    ["Mach mal Licht im Bad", "on Spiegelleuchte"],
    ["Mach den Rollladen in der Küche ein Stück runter", "set 30 Rollladen Küche"],
    ["Mach das Garagentor zu und schließ die Haustür ab", "close Garagentor; lock Haustür"],
    ["Alle Heizungen auf 17 Grad", "temperature 17 Heizung Bad+Heizung Wohnzimmer"],
    ["Stell die Klimaanlage auf Kühlen", "mode cool Klimaanlage"],
    ["Lautstärke um 5 erhöhen", "set 35 Küchenradio"],
    ["Weiter", "play Sonos", { home: "flat" }],
    ["Mach Musik an", "on Sonos", { home: "flat" }],
    ["Rasensprenger aus", "close Bewässerung"],
    ["Setz Fenster putzen auf die Aufgabenliste", "add Fenster putzen Aufgaben"],
    ["Mach unten alle Lampen aus bis auf die Stehlampe", "off Deckenlicht+Flurlicht+Küchenlicht"],
    ["Wohnzimmer, Licht aus", "off Deckenlicht+Stehlampe"],
    ["Mach Licht im Flur und in der Küche aus", "off Flurlicht; off Küchenlicht"],
    ["Mach die Lampe am Schreibtisch an", "on Schreibtischlampe"],
    ["Stehlampe mit 40 Prozent einschalten", "set 40 Stehlampe"],
    ["Geh bitte, dreh den Fernseher ab", "off Fernseher"],
    ["Mach d Storen ufe", "open Storen", { home: "flat" }],
    ["Mach das Deckenlicht im Vorzimmer an", "on Decke", { home: "flat" }],
    ["Heizung auf 22", "temperature 22 Thermostat", { home: "flat" }],
    ["Mach's ein Grad kühler", "temperature 19 Thermostat", { home: "flat" }],
    ["Es ist ganz schön kalt im Bad", "temperature 21 Heizung Bad"],
    ["Schalte im Wohnzimmer alles bis auf den Fernseher aus", "off Deckenlicht+Stehlampe"],
    ["Verdunkle das Schlafzimmer", "close Vorhang"],
    ["Robbi, fang an zu saugen", "start Robbi"],
    ["Setze eine Glühbirne auf meine Einkaufsliste", "add Glühbirne Einkaufsliste"],
    ["Einmal Licht aus im Flur bitte", "off Flurlicht"],
    ["Küchenlicht auf die Hälfte", "set 50 Küchenlicht"],
    ["Kannst du die Haustür zusperren", "lock Haustür"],
    ["Pausiere die Wiedergabe in der Küche", "pause Küchenradio"],
    ["Sonos fortsetzen", "play Sonos", { home: "flat" }],
    ["Bewässerung stoppen", "close Bewässerung"],
    ["Butter auf der Einkaufsliste abhaken", "complete Butter Einkaufsliste"],
    ["Garagen Tor schliessen", "close Garagentor"],
    ["Wohnzimmer auf 21", "temperature 21 Heizung Wohnzimmer"],
    ["Rollladen Küche zu und Garagentor auf", "close Rollladen Küche; open Garagentor"],
    ["Mach den Vorhang auf und das Flurlicht aus", "open Vorhang; off Flurlicht"],
    ["Schließ die Haustür bitte wieder auf", "unlock Haustür"],
    ["Schließ die Haustür und mach den Vorhang auf", "lock Haustür; open Vorhang"],
    ["Dreh die Stehlampe auf rot", "color red Stehlampe"],
    ["Setz die Stehlampe auf die höchste Stufe", "set 100 Stehlampe"],
    ["Mach das große Licht im Wohnzimmer aus", "off Deckenlicht"],
    ["Heizung im Bad etwas zurückdrehen", "temperature 19 Heizung Bad"],
    ["Setz mal noch Bananen auf die Einkaufsliste bitte", "add Bananen Einkaufsliste"],
    ["Mach alle Lampen im Wohnzimmer aus bis auf die Stehlampe", "off Deckenlicht"],
    ["Rollladen Küche zu und Garagentor öffnen", "close Rollladen Küche; open Garagentor"],
    ["Den Vorhang zu 30 Prozent öffnen", "set 30 Vorhang"],
    ["Das Licht hier etwas runter", "set 30 Küchenlicht", { area: "Küche" }],
    ["Stehlampe an auf 20 Prozent", "set 20 Stehlampe"],
    ["Entriegle die Eingangstür", "unlock Haustür"],
    ["Schließ die Haustür zu", "lock Haustür"],
    ["Heizungen aus", "off Heizung Bad+Heizung Wohnzimmer"],
    ["Stopp die Musik", "stop Küchenradio"],
    ["Notiere Kartoffeln auf der Einkaufsliste", "add Kartoffeln Einkaufsliste"],
    ["Dreh die Heizung im Bad etwas auf", "temperature 21 Heizung Bad"],
  ]);

  check("goes on from the last request with %s", [
    ["beide", "on Nachttischlampe links+Nachttischlampe rechts", { after: "Mach die Nachttischlampe an" }],
    ["Mach sie wieder aus", "off Stehlampe", { after: "Stehlampe an" }],
    ["Und jetzt auf blau", "color blue Stehlampe", { after: "Stehlampe an" }],
    ["Und die Stehlampe bitte auch", "off Stehlampe", { after: "Deckenlicht aus" }],
    ["Doch lieber grün", "color green Stehlampe", { after: "Stehlampe rot" }],
    ["Mach zu", "close Vorhang", { after: "Vorhang auf" }],
    ["alle beide", "close Rollladen Küche+Rollladen Wohnzimmer", { after: "Mach den Rollladen zu" }],
  ]);

  check("finds the request in %s", [
    ["Wärst du so nett, die Stehlampe anzumachen?", "on Stehlampe"],
    ["Würde es dir etwas ausmachen, den Vorhang zu schließen?", "close Vorhang"],
    ["Vergiss nicht, die Haustür abzuschließen", "lock Haustür"],
    ["Die Kaffeemaschine muss noch ausgeschaltet werden", "off Kaffeemaschine"],
    ["Das Garagentor gehört zugemacht", "close Garagentor"],
    ["Den Ventilator brauch ich nicht mehr", "off Ventilator"],
    ["Hau die Glotze aus", "off Fernseher"],
    ["Mach den Fernseher aus, ich muss mich konzentrieren", "off Fernseher"],
    ["Ich erwarte ein Paket, mach das Flurlicht an", "on Flurlicht"],
    ["mach die Stehlampe an weil ich lesen will", "on Stehlampe"],
    ["Die Sonne blendet", "close Rollladen Wohnzimmer", { area: "Wohnzimmer" }],
    ["Im Bad ist es eisig", "temperature 21 Heizung Bad"],
    ["Im Flur ist es dunkel", "set 75 Flurlicht"],
    ["Im Schlafzimmer ist es total stickig", "on Ventilator"],
    ["Der Boden ist voller Krümel", "start Robbi"],
    ["Der Rasen braucht Wasser", "open Bewässerung"],
    ["Gieß mal die Pflanzen", "open Bewässerung"],
    ["Wir haben keinen Zucker mehr", "add Zucker Einkaufsliste"],
    ["Die Eier sind alle", "add Eier Einkaufsliste"],
    ["Die Milch ist leer, schreib sie auf die Einkaufsliste", "add Milch Einkaufsliste"],
    ["Ich habe Tomaten gekauft, hak sie ab", "complete Tomaten Einkaufsliste", { after: "Wir brauchen Tomaten" }],
    ["Brauche ich morgen eine Jacke?", "get Wetter"],
    ["Was hab ich noch zu erledigen?", "get Aufgaben"],
    ["Mach die Rollläden zu", "ask"],
  ]);

  check("finds no request in %s", [
    ["Mach das Flurlicht aus, hat Mama gesagt", "nothing"],
    ["Der Techniker erklärte uns, Klimaanlage aus", "nothing"],
    ["Mach den Fernseher aus, nur ein Scherz", "nothing"],
    ["Kaffeemaschine an, ich hab's mir anders überlegt", "nothing"],
    ["Mein Mann nervt mich damit, die Stehlampe auszumachen", "nothing"],
    ["Es ist verboten, das Garagentor zu öffnen", "nothing"],
    ["Kommt Peter heim, mach das Flurlicht an", "nothing"],
    ["Bei starkem Wind, Markise einfahren", "nothing"],
    ["Nach Feierabend, Ventilator aus", "nothing"],
    ["Notiz an mich: Haustür abschließen", "nothing"],
    ["Wir haben keine Zeit mehr", "nothing"],
    ["Wir haben keinen Strom mehr", "nothing"],
    ["Die Kinder sind alle im Bett", "nothing"],
    ["Ich setze Milch auf die Einkaufsliste", "nothing"],
    ["Die Stehlampe kann rot und blau", "nothing"],
    ["Die Sonne blendet nicht", "nothing"],
    ["Und ich habe Brot gekauft", "nothing", { after: "Wir brauchen Milch" }],
  ]);

  check("answers %s", [
    ["ist die haustür abgeschlossen", "get Haustür"],
    ["Wie hoch ist die Luftfeuchtigkeit im Bad?", "get Luftfeuchtigkeit Bad"],
    ["Regnet es heute?", "get Wetter"],
    ["Habe ich das Licht im Bad angelassen?", "get Spiegelleuchte"],
    ["Ist noch ein Fenster auf?", "get Badfenster"],
    ["Wo ist der Staubsauger?", "get Robbi"],
    ["Wie weit ist der Rollladen in der Küche offen?", "get Rollladen Küche"],
    ["Kannst du mir sagen, wie warm es im Schlafzimmer ist?", "get Temperatur Schlafzimmer"],
    ["Wie laut ist das Radio?", "get Küchenradio"],
    ["Wie feucht ist es im Bad?", "get Luftfeuchtigkeit Bad"],
    ["Ist alles abgeschlossen?", "get Haustür"],
    ["Ist die Tür abgesperrt?", "get Wohnungstür", { home: "flat" }],
    ["Weißt du, ob das Badfenster offen ist?", "get Badfenster"],
  ]);

  check("changes nothing for %s", [
    ["Lass die Stehlampe an", "nothing"],
    ["Mach das Küchenlicht um 7 aus", "nothing"],
    ["Fahr die Rollläden um 7 hoch", "nothing"],
    ["Wenn es regnet, fahr die Markise ein", "nothing"],
    ["Soll ich die Haustür aufschließen?", "nothing"],
    ["Flurlicht aus und Heizung im Bad auf", "nothing"],
    ["Die Kinder machen das Licht aus", "nothing", { home: "flat" }],
    ["Rollläden um acht runter", "nothing"],
    ["Ich mache gleich das Licht im Flur aus", "nothing"],
    ["Lass das Garagentor auf", "nothing"],
    ["Erinnere mich daran, die Haustür abzuschließen", "nothing"],
    ["Sie machen das Flurlicht aus", "nothing"],
    ["Mach bloß nicht das Garagentor auf", "nothing"],
    ["Mach das Flurlicht aus, sobald ich weg bin", "nothing"],
    ["Die Musik ist nicht zu laut", "nothing"],
    ["Setz Milch nicht auf die Einkaufsliste", "nothing"],
    ["Zimmerlautstärke", "nothing"],
    ["Flurlicht um 22 Uhr aus", "nothing"],
    ["Ich schließe die Haustür auf", "nothing"],
    ["Mach das Radio am Montag an", "nothing"],
    ["Mach die Musik im Keller lauter", "nothing"],
  ]);

  it('does not take an English "I\'m" for its own "im"', () => {
    const scene = { home: homes.house, languages: ["en", "de"] };
    for (const text of ["I'm shivering", "im shivering"]) expect(languagesOf(text, scene)).toContain("en");
    expect(languagesOf("im Wohnzimmer", scene)).toEqual(["de"]);
  });

  it.each([
    ["Ja bitte", "yes"],
    ["Ja, mach das", "yes"],
    ["Nein danke", "no"],
    ["Lieber nicht", "no"],
    ["Na klar", "yes"],
    ["Okay, gerne", "yes"],
    ["Nee, lass mal", "no"],
    ["Bloß nicht", "no"],
  ])("takes %s for %s", (text, answer) => {
    expect(assentIn(text, { home: homes.house, languages: ["de"] })).toBe(answer);
  });
});
