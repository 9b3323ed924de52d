const COLUMNS = ["en", "de", "es", "zh"];

/** Symbols, then the name in each of `COLUMNS`. What stands in brackets or after a comma is for the plural. */
const TABLE = `
°C|degree(s) Celsius|Grad Celsius|grado(s) Celsius|摄氏度
°F|degree(s) Fahrenheit|Grad Fahrenheit|grado(s) Fahrenheit|华氏度
°|degree(s)|Grad|grado(s)|度
K|kelvin|Kelvin|kelvin|开尔文
%|percent|Prozent|por ciento|%
W|watt(s)|Watt|vatio(s)|瓦
kW|kilowatt(s)|Kilowatt|kilovatio(s)|千瓦
mW|milliwatt(s)|Milliwatt|milivatio(s)|毫瓦
Wh|watt hour(s)|Wattstunde(n)|vatio(s) hora|瓦时
kWh|kilowatt hour(s)|Kilowattstunde(n)|kilovatio(s) hora|千瓦时
MWh|megawatt hour(s)|Megawattstunde(n)|megavatio(s) hora|兆瓦时
V|volt(s)|Volt|voltio(s)|伏
mV|millivolt(s)|Millivolt|milivoltio(s)|毫伏
A|amp(s)|Ampere|amperio(s)|安
mA|milliamp(s)|Milliampere|miliamperio(s)|毫安
mAh|milliamp hour(s)|Milliamperestunde(n)|miliamperio(s) hora|毫安时
Pa|pascal(s)|Pascal|pascal(es)|帕
hPa|hectopascal(s)|Hektopascal|hectopascal(es)|百帕
kPa|kilopascal(s)|Kilopascal|kilopascal(es)|千帕
mbar|millibar(s)|Millibar|milibar(es)|毫巴
lx|lux|Lux|lux|勒克斯
ppm|part(s) per million|Teil(e) pro Million|parte(s) por millón|ppm
ppb|part(s) per billion|Teil(e) pro Milliarde|parte(s) por mil millones|ppb
µg/m³ µg/m3 ug/m3|microgram(s) per cubic metre|Mikrogramm pro Kubikmeter|microgramo(s) por metro cúbico|微克每立方米
dB|decibel(s)|Dezibel|decibelio(s)|分贝
dBm|D B M|d B m|d B m|dBm
mm|millimetre(s)|Millimeter|milímetro(s)|毫米
mm/h|millimetre(s) per hour|Millimeter pro Stunde|milímetro(s) por hora|毫米每小时
cm|centimetre(s)|Zentimeter|centímetro(s)|厘米
m|metre(s)|Meter|metro(s)|米
km|kilometre(s)|Kilometer|kilómetro(s)|公里
ft|foot,feet|Fuß|pie(s)|英尺
mi|mile(s)|Meile(n)|milla(s)|英里
m² m2|square metre(s)|Quadratmeter|metro(s) cuadrado(s)|平方米
m³ m3|cubic metre(s)|Kubikmeter|metro(s) cúbico(s)|立方米
km/h kph|kilometre(s) per hour|Kilometer pro Stunde|kilómetro(s) por hora|公里每小时
m/s|metre(s) per second|Meter pro Sekunde|metro(s) por segundo|米每秒
mph|mile(s) per hour|Meile(n) pro Stunde|milla(s) por hora|英里每小时
mg|milligram(s)|Milligramm|miligramo(s)|毫克
g|gram(s)|Gramm|gramo(s)|克
kg|kilogram(s)|Kilogramm|kilo(s)|千克
lb lbs|pound(s)|Pfund|libra(s)|磅
oz|ounce(s)|Unze(n)|onza(s)|盎司
ml mL|millilitre(s)|Milliliter|mililitro(s)|毫升
l L|litre(s)|Liter|litro(s)|升
kB KB KiB|kilobyte(s)|Kilobyte|kilobyte(s)|千字节
MB MiB|megabyte(s)|Megabyte|megabyte(s)|兆字节
GB GiB|gigabyte(s)|Gigabyte|gigabyte(s)|吉字节
TB TiB|terabyte(s)|Terabyte|terabyte(s)|太字节
MB/s|megabyte(s) per second|Megabyte pro Sekunde|megabyte(s) por segundo|兆字节每秒
Mbps Mbit/s Mb/s|megabit(s) per second|Megabit pro Sekunde|megabit(s) por segundo|兆比特每秒
Hz|hertz|Hertz|hercio(s)|赫兹
kHz|kilohertz|Kilohertz|kilohercio(s)|千赫
MHz|megahertz|Megahertz|megahercio(s)|兆赫
GHz|gigahertz|Gigahertz|gigahercio(s)|吉赫
ms|millisecond(s)|Millisekunde(n)|milisegundo(s)|毫秒
s sec secs|second(s)|Sekunde(n)|segundo(s)|秒
min mins|minute(s)|Minute(n)|minuto(s)|分钟
h hr hrs|hour(s)|Stunde(n)|hora(s)|小时
$ USD|dollar(s)|Dollar|dólar(es)|美元
€ EUR|euro(s)|Euro|euro(s)|欧元
£ GBP|pound(s)|Pfund|libra(s)|英镑
¥|yen|Yen|yen(es)|元
¢|cent(s)|Cent|centavo(s)|分`;

const NAMES = new Map(
  TABLE.trim()
    .split("\n")
    .flatMap((row) => {
      const [symbols = "", ...names] = row.split("|");
      return symbols.split(" ").map((symbol): [string, string[]] => [symbol, names]);
    }),
);

const SYMBOLS = [...NAMES.keys()].sort((a, b) => b.length - a.length).map((symbol) => symbol.replace("$", "\\$"));

/** Source for a pattern: a unit after a number, as one group. "Flat 2A" and "4K" have none. */
export const UNIT = `(?!(?<!\\d{3}|\\.\\d+)[AK]\\b) ?(${SYMBOLS.join("|")})(?![A-Za-zÀ-ÿ'’]|-[a-z])`;

export function unitName(symbol: string, language: string, isOne: boolean): string {
  const [one = symbol, many = one] = NAMES.get(symbol)?.[COLUMNS.indexOf(language)]?.split(",") ?? [];
  return isOne ? one.replace(/\(\w+\)/g, "") : many.replace(/[()]/g, "");
}
