/** A state message that most of the cases read. */
export const MESSAGE =
  '{"state":"ON","on":true,"nothing":null,"whole":21,"float":21.0,"t":21.456,"neg":-7,"text":" Hi there ","hex":"1A",' +
  '"num":"42.50","rgb":"255,128,0,9","list":[3,1.5,"a"],"AM2301":{"Temperature":19.25},"a-b":1,"é":"ü","0":"zero"}';

/** The template fails. */
export const FAILS = null;

/** Templates, and what Home Assistant 2026.11 renders from each with `MESSAGE`. */
export const CASES = [
  // Paths
  ["{{value_json.state}}", "ON"],
  ['{{ value_json["AM2301"].Temperature }}', "19.25"],
  ["{{ value_json['a-b'] }}{{ value_json['é'] }}{{ value_json['0'] }}", "1üzero"],
  ["{{ value_json.list[0] }} {{ value_json.list.1 }} {{ value_json.list[-1] }}", "3 1.5 a"],
  ["{{ value_json.missing }}{{ value_json.list[9] }}{{ value_json.nothing.x }}{{ value_json.whole.x }}", ""],
  ["{{ value_json.missing.deeper }}", FAILS],
  ["{{ value_json.constructor }}{{ value_json.text.length }}{{ value_json['toString'] }}", ""],
  // Printing
  ["{{ value_json.on }} {{ value_json.nothing }} {{ value_json.whole }} {{ value_json.float }}", "True None 21 21.0"],
  ["{{ value_json.list }} {{ value_json.AM2301 }}", "[3, 1.5, 'a'] {'Temperature': 19.25}"],
  [
    "{{ 0.00001 }} {{ 1e16 }} {{ 0.1 + 0.2 }} {{ -0.0 }} {{ 1e15 }}",
    "1e-05 1e+16 0.30000000000000004 -0.0 1000000000000000.0",
  ],
  ["{{ ['it\\'s', none, true] }}", `["it's", None, True]`],
  // Arithmetic
  ["{{ 10 / 2 }} {{ 7 // 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 7.5 % -2 }} {{ 7.0 // 2 }}", "5.0 3 -4 2 -0.5 3.0"],
  ["{{ 2 ** 10 }} {{ 2 ** -1 }} {{ 1 + 2 * 3 }} {{ (1 + 2) * 3 }} {{ true + 1 }} {{ 0x10 }}", "1024 0.5 7 9 2 16"],
  ["{{ 100 - value_json.whole | int }} {{ -value_json.neg | abs }} {{ 1 ~ 2 * 3 }}", "79 7 16"],
  ["{{ 'a' + 'b' }} {{ '-' * 3 }} {{ [1] + [2] }}", "ab --- [1, 2]"],
  ["{{ 1 / 0 }}", FAILS],
  ["{{ value_json.num + 1 }}", FAILS],
  ["{{ value_json.missing * 2 }}", FAILS],
  // Comparisons and logic
  ["{{ 1 == 1.0 }} {{ true == 1 }} {{ '1' == 1 }} {{ 1 < 2 < 2 }} {{ 'a' <= 'b' }}", "True True False False True"],
  [
    "{{ 'state' in value_json }} {{ 'x' not in 'abc' }} {{ 3 in value_json.list }} {{ 2 in (1, 2) }}",
    "True True True True",
  ],
  ["{{ 0 or 'b' }} {{ 1 and '' }}|{{ not [] }} {{ not 1 == 2 }}", "b |True True"],
  ["{{ value_json.missing == none }} {{ 1 in value_json.missing }}", "False False"],
  ["{{ value_json.nothing > 1 }}", FAILS],
  ["{{ 'ON' if value_json.on else 'OFF' }}{{ 'x' if false }}{{ 1 if false else 2 if false else 3 }}", "ON3"],
  ["{{ value_json is defined and value_json.x is not defined }} {{ value_json.nothing is none }}", "True True"],
  [
    "{{ 1 is number }} {{ '1' is string }} {{ value_json is mapping }} {{ 3 is odd }} {{ 9 is divisibleby 3 }}",
    "True True True True True",
  ],
  // Look-ups and slices
  ["{{ {'ON': 1, 'OFF': {'a': 0}}[value_json.state] }} {{ {1: 'one'}[true] }} {{ {1: 'one'}[1.0] }}", "1 one one"],
  ["{{ {'a': 1}.get('b') }} {{ {'a': 1}.get('b', 2) }} {{ {'a': 1}['b'] | default('none') }}", "None 2 none"],
  ["{{ value_json.rgb.split(',')[0:3] | join(',') }}", "255,128,0"],
  [
    "{{ 'abcdef'[1:-1] }} {{ 'abcdef'[::2] }} {{ 'abcdef'[::-1] }} {{ 'abcdef'[4:1:-2] }} {{ 'abc'[-9:] }}",
    "bcde ace fedcba ec abc",
  ],
  // Statements
  ["{%if value_json.whole > 30%}hot{%elif value_json.whole > 20%}warm{%else%}cold{%endif%}", "warm"],
  ['{% if "x" in value_json and value_json.x %} {{ value_json.x }} {% else %} stopped {% endif %}', "stopped"],
  ["{% set m = {'ON': 'on'} %}{% if true %}{% set n = 2 %}{% endif %}{{ m[value_json.state] }}{{ n }}", "on2"],
  ["a \n {%- if true -%} \n b {{- ' c' -}} \n {# note #} d {#- gone -#} e {% endif %}", "ab c de"],
  ['{ "position": {{ value_json.whole }} }', '{ "position": 21 }'],
  ['{"a":{"b":{{ value_json.whole }}}}', '{"a":{"b":21}}'],
  ["{{ '}}' }}{{ '%}' }}", "}}%}"],
  // Numbers
  ["{{ value_json.t | round(1) }} {{ value_json.t | round }} {{ value_json.whole | round(2) }}", "21.5 21 21.0"],
  [
    "{{ 0.5 | round }} {{ 1.5 | round }} {{ 2.5 | round }} {{ 0.125 | round(2) }} {{ 2.675 | round(2) }}",
    "0 2 2 0.12 2.67",
  ],
  [
    "{{ 21.41 | round(1, 'ceil') }} {{ 21.49 | round(1, method='floor') }} {{ 21.3 | round(1, 'half') }}",
    "21.5 21.4 21.5",
  ],
  ["{{ 1250 | round(-2) }} {{ 'x' | round(default=0) }} {{ value_json.num | round(1) }}", "1200.0 0 42.5"],
  ["{{ value_json.num | float }} {{ value_json.num | int }} {{ -1.9 | int }} {{ true | int }}", "42.5 42 -1 1"],
  ["{{ value_json.hex | int(base=16) }} {{ '0x1f' | int(0, 16) }} {{ int('7') }} {{ float('x', 0) }}", "26 31 7 0"],
  ["{{ '' | float(0) }} {{ none | int(-1) }} {{ 'x' | float(none) }} {{ '0x10' | float(1) }}", "0 -1 None 1"],
  ["{{ 'x' | int }}", FAILS],
  ["{{ value_json.missing | float(0) }}", FAILS],
  ["{{ value_json.missing | int(0) }}", FAILS],
  ["{{ value_json.whole | multiply(0.1) | round(1) }} {{ '2' | add(1) }} {{ 6 | bitwise_and(3) }}", "2.1 3.0 2"],
  ["{{ [value_json.whole, 5] | min }} {{ max(1, 2.5) }} {{ [1, 2] | sum }} {{ is_number('1e3') }}", "5 2.5 3 True"],
  ["{{ 'on' | bool }} {{ 0 | bool }} {{ 'x' | bool(none) }} {{ iif(value_json.on, 'y', 'n') }}", "True False None y"],
  // Text
  [
    "{{ value_json.state | lower }} {{ value_json.on | string | upper }} {{ value_json.text | trim | title }}",
    "on TRUE Hi There",
  ],
  [
    "{{ value_json.text.strip().replace(' ', '_').lower() }} {{ 'xxaxx'.lstrip('x') }} {{ 'aB' | capitalize }}",
    "hi_there axx Ab",
  ],
  [
    "{{ value_json.text.split() }} {{ 'a,b,c'.split(',', 1) }} {{ '-'.join(['a', 'b']) }}",
    "['Hi', 'there'] ['a', 'b,c'] a-b",
  ],
  [
    "{{ value.startswith('{') }} {{ 'ab'.endswith(('x', 'b')) }} {{ 'ab'.find('b') }} {{ 'abc' | length }}",
    "True True 1 3",
  ],
  ["{{ value_json.nothing | default('', True) | string | truncate(254, True, '', 0) }}", ""],
  ["{{ 'one two three four' | truncate(9) }} {{ 'abcdefgh' | truncate(4, True, '', 0) }}", "one... abcd"],
  ["{{ value_json.list | first }} {{ value_json.list | last }} {{ 'aaa' | replace('a', 'b', 2) }}", "3 a bba"],
  ["{{ '%.1f' | format(0.25) }} {{ '%02x%02X' % (1, 255) }} {{ '%s %d%%' | format(true, 9.9) }}", "0.2 01FF True 9%"],
  ["{{ '{:.2f} {} {{}}'.format(1, 'a') }} {{ '{0:03d}'.format(-5) }}", "1.00 a {} -05"],
  ["{{ value_json.state | is_defined }}", "ON"],
  ["{{ value_json.missing | is_defined }}", FAILS],
  // JSON
  ["{{ {'b': 1.0, 'a': [true, none, '<é']} | tojson }}", '{"a": [true, null, "\\u003c\\u00e9"], "b": 1.0}'],
  ["{{ {'b': 1.0, 'a': 'é'} | to_json }} {{ ('{\"a\": 2.0}' | from_json).a }}", '{"b":1.0,"a":"é"} 2.0'],
];
