/** Said on Wednesday 9 January at 14:00. "-" is no call and "?" a question, each with part of the reply. */
export const CASES = {
  timers: `
    set a timer for 10 minutes => add in_s=600
    Set a timer for ten minutes. => add in_s=600
    timer 5 minutes => add in_s=300
    10 minute timer => add in_s=600
    start a 25-minute timer please => add in_s=1500
    can you set a timer for an hour and a half? => add in_s=5400
    set a timer for 90 seconds => add in_s=90
    timer for 1h30 => add in_s=5400
    set a timer for two and a half minutes => add in_s=150
    set a timer for 1 hour, 5 minutes and 30 seconds => add in_s=3930
    I need a timer for half an hour => add in_s=1800
    give me a quarter of an hour timer => add in_s=900
    set a pasta timer for 9 minutes => add in_s=540 name=pasta
    set a 3 minute Egg timer => add in_s=180 name=Egg
    set a timer for the rice for twenty five minutes => add in_s=1500 name=rice
    set a timer for 12 minutes called garlic bread => add in_s=720 name=garlic bread
    start a timer named laundry for 1.5 hours => add in_s=5400 name=laundry
    set a timer for 8 minutes for the potatoes => add in_s=480 name=potatoes
    set a timer for 5 minutes to check the oven => add in_s=300 name=check the oven
    set a timer for 5 minutes to turn off the pump => add in_s=300 off Pump
    set a timer to turn off the pump in 5 minutes => add in_s=300 off Pump
    count down 45 seconds => add in_s=45
    set a timer for 5 => add in_s=300
    set a timer => ? how long
    set a timer for 0 minutes => - more than zero
    set a timer for 400 days => - at most a year
    set a tea timer for 4 minutes and turn on the lamp => add in_s=240 name=tea; now on Lamp
    I set a timer for ten minutes yesterday => -
    don't set a timer for ten minutes => -
    how do I set a timer? => -`,
  "talk about what is scheduled": `
    how long is left on the timer? => list kind=timer
    how much time is left on the pasta timer => list name=pasta kind=timer
    how long left => list kind=timer
    how much longer on the rice timer => list name=rice kind=timer
    what timers are running? => list kind=timer
    list my reminders => list kind=reminder
    do I have any alarms set? => list name=alarm kind=timer
    what's scheduled for tomorrow? => list day=01-10
    show me all schedules => list
    what time is my alarm set for? => list name=alarm kind=timer
    cancel the timer => cancel kind=timer
    stop the pasta timer => cancel name=pasta kind=timer
    cancel all timers => cancel kind=timer all=true
    delete all of my reminders => cancel kind=reminder all=true
    cancel the 10 minute timer => cancel name=10 minute kind=timer
    cancel the reminder to call Mum => cancel name=call Mum kind=reminder
    stop reminding me about the bins => cancel name=bins kind=reminder
    turn off my alarm => cancel name=alarm kind=timer
    delete the porch light schedule => cancel name=porch light
    pause all timers => change kind=timer paused=true all=true
    pause the timer => change kind=timer paused=true
    resume the egg timer => change name=egg kind=timer paused=false
    disable the blinds schedule => change name=blinds paused=true
    add 5 minutes to the timer => change kind=timer by_s=300
    add another minute to the pasta timer => change name=pasta kind=timer by_s=60
    extend the timer by thirty seconds => change kind=timer by_s=30
    take two minutes off the timer => change kind=timer by_s=-120
    push my dentist reminder back an hour => change name=dentist kind=reminder by_s=3600
    move the dentist reminder to tomorrow at 3 pm => change name=dentist kind=reminder when=tomorrow at 3 pm
    change the timer to 20 minutes => change kind=timer when=20 minutes
    change the blinds schedule to every day at 8 am => change name=blinds when=every day at 8 am
    rename the timer to soup => change kind=timer rename=soup
    don't cancel the timer => -
    turn off the smoke alarm => -`,
  "reminders and alarms": `
    remind me to call Mum in 20 minutes => add in_s=1200 "call Mum"
    remind me in 20 minutes to call Mum => add in_s=1200 "call Mum"
    In an hour, remind me to stretch. => add in_s=3600 "stretch"
    remind me at 5 to turn on the pump at 6 => add at=01-09T17:00 "turn on the pump at 6"
    remind me to turn off the lamp at 10 p.m. => add at=01-09T22:00 "turn off the lamp"
    remind me to run the pump for 10 minutes at 6 pm => add at=01-09T18:00 "run the pump for 10 minutes"
    remind me to book a table for Friday at 5 tomorrow => add at=01-10T17:00 "book a table for Friday"
    remind me tomorrow to phone Dr. O'Neil at 9:15 => add at=01-10T09:15 "phone Dr. O'Neil"
    remind me tomorrow that the match is at 5 => add at=01-10T09:00 "the match is at 5"
    remind me about the bins every Tuesday evening => add cron=0 19 * * 2 "the bins"
    remind me to pay the rent on the first of every month => add cron=0 9 1 * * "pay the rent"
    remind me on 3 March to renew the passport => add at=03-03T09:00 "renew the passport"
    remind me on March 3rd at noon to vote => add at=03-03T12:00 "vote"
    remind me to drink water every 2 hours => add every_s=7200 "drink water"
    remind me to take my pills at 8 am and 8 pm every day => add cron=0 8 * * * "take my pills"; add cron=0 20 * * * "take my pills"
    set a reminder for 4:30 pm to buy salt and pepper => add at=01-09T16:30 "buy salt and pepper"
    remind me in 2 days at 10 to add milk to the shopping list => add at=01-11T10:00 "add milk to the shopping list"
    remind me tonight to pay $20 (cash) => add at=01-09T21:00 "pay $20 (cash)"
    don't let me forget to feed the cat at six => add at=01-09T18:00 "feed the cat"
    tell me in ten minutes that the dough is ready => add in_s=600 "the dough is ready"
    remind me to unlock the front door => ? When
    remind me on 30 February to call => - no such date
    remind me to call at 25:00 => - no such time
    remind me today at 9 am to call => - passed
    remind me what I said => -
    wake me at 7 => add at=01-10T07:00
    wake me up at half past six tomorrow => add at=01-10T06:30
    wake me at 7 and open the blinds => add at=01-10T07:00; add at=01-10T07:00 open Blinds
    wake me in 20 minutes => add in_s=1200
    set an alarm for 6.30 a.m. => add at=01-10T06:30
    set an alarm for 7 on weekdays => add cron=0 7 * * 1-5
    set a gym alarm for five forty five am => add at=01-10T05:45 name=gym`,
  commands: `
    turn off the lamp in ten minutes => add in_s=600 off Lamp
    in 10 min, turn off the lamp => add in_s=600 off Lamp
    after half an hour close the blinds => add in_s=1800 close Blinds
    wait 5 minutes and then turn on the pump => add in_s=300 on Pump
    lamp off 2 hours from now => add in_s=7200 off Lamp
    turn on the lamp at 7 => add at=01-09T19:00 on Lamp
    Turn on the lamp at 6:30 p.m. => add at=01-09T18:30 on Lamp
    turn on the lamp at 19.30 => add at=01-09T19:30 on Lamp
    turn off the lamp at 22 => add at=01-09T22:00 off Lamp
    at quarter to eight lock the front door => add at=01-09T19:45 lock Front Door
    close the blinds at ten past nine tonight => add at=01-09T21:10 close Blinds
    pump on at noon => add at=01-10T12:00 on Pump
    could you turn off the porch light at midnight? => add at=01-10T00:00 off Porch Light
    turn off the lamp tonight at 1 => add at=01-10T01:00 off Lamp
    open the blinds tomorrow morning => add at=01-10T08:00 open Blinds
    tomorrow open the blinds at seven thirty => add at=01-10T07:30 open Blinds
    turn on the pump on Friday at 3 => add at=01-11T15:00 on Pump
    turn on the pump next Wednesday at 8pm => add at=01-16T20:00 on Pump
    close the valve on 3 March at 08:00 => add at=03-03T08:00 close Valve
    porch light on at sunset => add sun=sunset on Porch Light
    open the blinds 30 minutes before sunrise every day => add sun=sunrise offset_s=-1800 days=0,1,2,3,4,5,6 open Blinds
    every weekday at 6:30 turn on the kitchen light => add cron=30 6 * * 1-5 on Kitchen Light
    open the blinds at 9 on weekends => add cron=0 9 * * 0,6 open Blinds
    turn on the pump Mondays and Thursdays at 7 pm => add cron=0 19 * * 1,4 on Pump
    pump on every Monday, Wednesday and Friday at 6 => add cron=0 6 * * 1,3,5 on Pump
    open the blinds at 8 every day except Sunday => add cron=0 8 * * 1-5,6 open Blinds
    lock the front door every night at 11 => add cron=0 23 * * * lock Front Door
    lamp off every Saturday night at 1 => add cron=0 1 * * 0 off Lamp
    open the blinds every morning => add cron=0 8 * * * open Blinds
    run the pump for 5 minutes every 2 hours => add every_s=7200 for_s=300 on Pump
    turn on the pump for twenty minutes => add for_s=1200 on Pump
    keep the lamp on until 9 => add for_s=25200 on Lamp
    open the valve at 6 for 20 minutes => add at=01-09T18:00 for_s=1200 open Valve
    turn on the lamp from 7 to 9 pm => add at=01-09T19:00 for_s=7200 on Lamp
    porch light on every day from sunset until 11 => add cron=0 23 * * * off Porch Light; add sun=sunset days=0,1,2,3,4,5,6 on Porch Light
    turn the lamp on at 7 and off at 9 => add at=01-09T19:00 on Lamp; add at=01-09T21:00 off Lamp
    pump on at 7 and off at 9 every day => add cron=0 7 * * * on Pump; add cron=0 9 * * * off Pump
    turn on the lamp and turn it off in ten minutes => now on Lamp; add in_s=600 off Lamp
    turn off the lamp and the pump in an hour => add in_s=3600 off Lamp off Pump
    lock the front door now and close the blinds at 9 => now lock Front Door; add at=01-09T21:00 close Blinds
    set the thermostat to 18 at 10 pm => add at=01-09T22:00 temperature18 Thermostat
    set the thermostat at 20 at 7 => add at=01-09T19:00 temperature20 Thermostat
    schedule the pump to turn on at 5 am => add at=01-10T05:00 on Pump
    activate Friday Night at 8 => add at=01-09T20:00 run Friday Night
    tell me the study temperature every morning at 7 => add cron=0 7 * * * get Study Temperature
    give me the news every day at 8 am => add cron=0 8 * * * ask:give me the news
    turn on the fan in an hour => ? Which one
    turn on the bedroom light at 7 => - bedroom
    turn on the jacuzzi at 7 => - jacuzzi
    turn on the lamp at 7:75 => - no such time
    turn on the lamp on 31 April => - no such date
    turn off the lamp later => - Say it as in`,
  "near misses": `
    set the lamp to 7 => now set7 Lamp
    thermostat at 20 => now temperature20 Thermostat
    set the lamp at 50 percent => now set50 Lamp
    turn on the lamp for tonight => now on Lamp
    activate Friday Night => now run Friday Night
    add 5 minute rice to the shopping list => now add:5 minute rice Shopping List
    I turned the lamp off ten minutes ago => -
    don't turn off the lamp in ten minutes => -
    was the lamp on at 7? => -
    is the pump on at 7 pm? => -
    will the lamp turn on at 7? => -
    the lamp comes on at 7 => -
    I'll turn off the lamp at 9 => -
    I turn off the lamp at 9 every day => -
    should I lock the front door at 10? => -
    the pump was on for 20 minutes => -
    how many seconds are in an hour => -
    what's the weather tomorrow => -
    tell me the weather tomorrow => -
    see you in ten minutes => -`,
  "other wordings": `
    put twelve minutes on the clock for the eggs => add in_s=720 name=eggs
    hey mote, can I get a forty-five minute timer for the bread => add in_s=2700 name=bread
    new timer, 7 minutes => add in_s=420
    set timer 2 hrs 15 => add in_s=8100
    start a timer for the oven, 35 minutes => add in_s=2100 name=oven
    how's my timer doing? => list kind=timer
    how many minutes are left on my bread timer? => list name=bread kind=timer
    is my timer still going => list kind=timer
    never mind the egg timer => cancel name=egg kind=timer
    give the oven timer five more minutes => change name=oven kind=timer by_s=300
    cancel my 7 am alarm => cancel name=7 am alarm kind=timer
    what reminders do I have for tomorrow => list kind=reminder day=01-10
    get rid of the reminder about the vet => cancel name=vet kind=reminder
    Please remind me this evening at 8 to ring Sam back => add at=01-09T20:00 "ring Sam back"
    remind me next Monday morning to send the invoice => add at=01-14T08:00 "send the invoice"
    can you remind me in a couple of hours to move the car? => add in_s=7200 "move the car"
    remind me every other day to water the ferns => add every_s=172800 "water the ferns"
    remind me on the 15th to read the meter => add at=01-15T09:00 "read the meter"
    remind me that it's Ana's birthday on 12 June => add at=06-12T09:00 "it's Ana's birthday"
    I need a reminder at half past four to leave => add at=01-09T16:30 "leave"
    remind me to check the oven in 45 => add in_s=2700 "check the oven"
    wake me up tomorrow at a quarter past seven => add at=01-10T07:15
    alarm 6:45 tomorrow => add at=01-10T06:45
    switch the porch light off in an hour and 20 minutes => add in_s=4800 off Porch Light
    at 11 tonight, lock the front door and turn off the lamp => add at=01-09T23:00 lock Front Door off Lamp
    I'd like the kitchen light on at 6:15 tomorrow morning => add at=01-10T06:15 on Kitchen Light
    dim the lamp to 20% at 9pm every night => add cron=0 21 * * * set20 Lamp
    leave the porch light on for the next two hours => add for_s=7200 on Porch Light
    shut the blinds an hour after sunset => add sun=sunset offset_s=3600 close Blinds
    Monday to Friday at 7 a.m., open the blinds. => add cron=0 7 * * 1-5 open Blinds
    have the pump come on at five in the morning => add at=01-10T05:00 on Pump
    turn on the pump between 6 and 8 every morning => add cron=0 6 * * * for_s=7200 on Pump
    turn the lamp on for 10 seconds => add for_s=10 on Lamp
    in five, turn off the lamp => add in_s=300 off Lamp
    open the valve daily at dawn for a quarter of an hour => add sun=sunrise days=0,1,2,3,4,5,6 for_s=900 open Valve
    lamp on at 18:00, off at 23:00 => add at=01-09T18:00 on Lamp; add at=01-09T23:00 off Lamp
    set the thermostat to 21 from 6 to 9 on weekdays => add cron=0 6 * * 1-5 for_s=10800 temperature21 Thermostat
    pump on at 630 => add at=01-09T18:30 on Pump
    pump on 10 minutes before midnight => add at=01-09T23:50 on Pump
    turn on the pump on 14/2 at 8 am => add at=02-14T08:00 on Pump
    at 7 turn on the pump and remind me to swim => add at=01-09T19:00 on Pump "swim"
    set a second timer for 5 minutes => add in_s=300
    set a timer for 10 minutes and then turn off the lamp => add in_s=600 off Lamp
    remind me to ask "is it 5 pm?" in an hour => add in_s=3600 "ask "is it 5 pm?""
    when will the porch light turn on? => list name=porch light kind=action
    when does the bakery open? => -
    cancel turning off the pump => cancel name=pump kind=action
    stop turning on the lamp every day => cancel name=lamp kind=action
    reschedule the pump for 8pm => change name=pump kind=action when=8pm
    add bread for Sunday to the shopping list => -
    my alarm didn't go off at 7 => -
    we usually close the blinds at sunset => -
    thanks for reminding me at 5 => -`,
  "repeats with days or hours, and further days": `
    turn the porch light on every weekday at 6:30 => add cron=30 6 * * 1-5 on Porch Light
    pump on Mondays and Thursdays at 7 pm => add cron=0 19 * * 1,4 on Pump
    switch the pump on next Monday => add at=01-14T09:00 on Pump
    pump on on 3 March => add at=03-03T09:00 on Pump
    turn the pump off on Monday => add at=01-14T09:00 off Pump
    I fixed the pump on Monday => -
    is the pump on Monday? => -
    give me my daily briefing => -
    lamp on every other Monday => add every_days=14 from=01-14T09:00 on Lamp
    pump on every 3 days at 6 am starting tomorrow => add every_days=3 from=01-10T06:00 on Pump
    run the pump twice a day for 5 minutes => add cron=0 9,21 * * * for_s=300 on Pump
    pump on twice a day at 7 am and 7 pm => add cron=0 7 * * * on Pump; add cron=0 19 * * * on Pump
    remind me to stand every hour from 9 to 5 on weekdays => add cron=0 9-17 * * 1-5 "stand"
    remind me every 8 hours starting at 10 pm to take it => add cron=0 6,14,22 * * * "take it"
    pump on every 20 minutes between 11 pm and 2 am => add cron=*/20 0,1,23 * * * on Pump
    pump on every 45 minutes on weekdays => - cannot repeat
    remind me to sip every day at 9 until Friday => ? When
    remind me in 2 months to descale => add at=03-09T09:00 "descale"
    remind me every month to descale => add cron=0 9 9 * * "descale"
    remind me Friday next week at lunchtime to pay => add at=01-18T12:00 "pay"
    set a reminder for Friday 3pm: collect the coat => add at=01-11T15:00 "collect the coat"
    lamp on tomorrow at sunset => add sun=sunset on=01-10 on Lamp
    set an alarm for 5:30 on Monday => add at=01-14T05:30
    set a timer for minus five minutes => - more than zero`,
  "one run of a job": `
    restart the egg timer => change name=egg kind=timer restart=true
    skip the next alarm => cancel name=alarm kind=timer day=next
    cancel tomorrow's alarm => cancel name=alarm kind=timer day=01-10
    don't wake me on Sunday => cancel name=alarm kind=timer day=01-13
    delete the Sunday alarm => cancel name=Sunday alarm kind=timer
    give the pump another 5 minutes => change name=pump kind=action by_s=300
    cancel all jobs => cancel all=true`,
  tasks: `
    start a task to compare the three quotes => task_submit goal=compare the three quotes
    In the background, summarise my notes. => task_submit goal=summarise my notes
    open the valve, wait 10 minutes, then close it => task_submit goal=open the valve, wait 10 minutes, then close it
    what tasks are running? => task_list
    list my tasks => task_list
    how is the watering task going? => task_show name=watering
    is task 2 done yet? => task_show name=2
    pause the watering task => task_pause id=watering
    please resume the task => task_resume
    stop the pump task => task_cancel id=pump
    cancel the task about the lawn => task_cancel id=lawn
    cancel task t3 => task_cancel id=t3
    cancel all tasks => task_cancel all=true
    roll back task 2 => task_rollback id=2
    cancel all scheduled tasks => cancel kind=action all=true
    don't cancel the watering task => -
    I had to wait 10 minutes for the bus => -`,
  German: `
    Stell einen Timer auf zehn Minuten => add in_s=600
    Timer für eine halbe Stunde => add in_s=1800
    Schalte Lamp in 5 Minuten aus => add in_s=300 off Lamp
    Schalte die Pump für zwanzig Minuten ein => add for_s=1200 on Pump
    Mach das Licht in der Kitchen um halb acht an => add at=01-09T19:30 on Kitchen Light
    Öffne die Blinds jeden Tag um 6:30 Uhr => add cron=30 6 * * * open Blinds
    Erinnere mich morgen um 8 an den Müll => add at=01-10T08:00 "den Müll"
    Erinnere mich in 10 Minuten daran, Oma anzurufen => add in_s=600 "Oma anzurufen"
    Weck mich um 7 Uhr => add at=01-10T07:00
    Wie lange läuft der Timer noch? => list kind=timer
    Lösche alle Timer => cancel kind=timer all=true
    Timer abbrechen => cancel kind=timer`,
  Spanish: `
    pon un temporizador de diez minutos => add in_s=600
    temporizador de hora y media para el asado => add in_s=5400 name=asado
    apaga la Lamp en 5 minutos => add in_s=300 off Lamp
    enciende la Pump durante media hora => add for_s=1800 on Pump
    cierra las Blinds a las nueve y media de la noche => add at=01-09T21:30 close Blinds
    abre las Blinds todos los días a las 7 => add cron=0 7 * * * open Blinds
    recuérdame sacar la basura mañana a las 8 => add at=01-10T08:00 "sacar la basura"
    ¿cuánto le queda al temporizador? => list kind=timer
    cancela todos los temporizadores => cancel kind=timer all=true`,
  Chinese: `
    设置一个十分钟的计时器 => add in_s=600
    倒计时一个半小时 => add in_s=5400
    五分钟后关闭Lamp => add in_s=300 off Lamp
    打开Pump二十分钟 => add for_s=1200 on Pump
    晚上七点半打开Lamp => add at=01-09T19:30 on Lamp
    每天早上六点打开Blinds => add cron=0 6 * * * open Blinds
    明天下午三点提醒我给妈妈打电话 => add at=01-10T15:00 "给妈妈打电话"
    提醒我十分钟后关火 => add in_s=600 "关火"
    明早七点叫我起床 => add at=01-10T07:00
    计时器还剩多久 => list kind=timer
    取消所有计时器 => cancel kind=timer all=true`,
};
