"""A slow app launch, a boot and a bug report. Times are in milliseconds."""

from traces.android import APP_LATE, MS, SURFACEFLINGER, SYSTEM_SERVER, Device

APP, RENDER, WORKER = 200, 201, 202
MANAGER, BINDER = 101, 102
PACKAGE = "com.example.app"


def contention(owner, tid, held, wanted, waiters=0):
    return (
        f"monitor contention with owner {owner} ({tid}) at void a.{held}(int)(Held.java:10)"
        f" waiters={waiters} blocking from void a.{wanted}()(Wanted.java:20)"
    )


def phone_with_app(sdk=None, unit=1):
    phone = Device(sdk, unit)
    phone.thread(MANAGER, SYSTEM_SERVER, "ActivityManager")
    phone.thread(BINDER, SYSTEM_SERVER, "binder:100_1")
    phone.process(APP, PACKAGE, uid=10123, threads={RENDER: "RenderThread", WORKER: "worker"})
    phone.process(SURFACEFLINGER, "/system/bin/surfaceflinger", uid=1000)
    return phone


def launch():
    """A cold start of 500 ms, of which the main thread waits 100 for a lock."""
    phone = phone_with_app(sdk=33, unit=MS)
    phone.packages(com_example_app=10123)
    phone.span(MANAGER, 100, 600, "launchingActivity#1")
    phone.instant(MANAGER, 600, f"launchingActivity#1:completed-cold:{PACKAGE}")
    phone.slice(MANAGER, 105, 115, f"Start proc: {PACKAGE}")
    phone.oom_scores(APP, {110: 0})
    phone.oom_scores(SYSTEM_SERVER, {100: -900})

    phone.states(
        APP,
        {
            120: "Running",
            150: "IO",
            180: "R",
            181: "Running",
            211: "S",
            305: "R",
            309: "Running",
            391: "S",
            428: "R",
            429: "Running",
            530: "S",
            698: "R",
            699: "Running",
            716: "S",
        },
    )
    phone.slice(APP, 130, 330, "bindApplication")
    phone.slice(APP, 140, 190, "OpenDexFilesFromOat(/data/app/base.apk)")
    phone.slice(APP, 192, 196, "Lcom/example/Main;")
    phone.slice(APP, 200, 320, "Database.open")
    phone.slice(APP, 210, 310, contention("worker", WORKER, "Store.load", "Store.get"))
    phone.slice(APP, 340, 440, "activityStart")
    phone.slice(APP, 345, 435, "performCreate:com.example.app.Main")
    phone.slice(APP, 350, 380, "inflate")
    phone.call(APP, 390, 430, BINDER, 395, 425)
    phone.slice(APP, 450, 470, "activityResume")
    phone.slice(APP, 700, 701, "reportFullyDrawn() for Main")

    phone.states(WORKER, {200: "Running", 230: "IO", 290: "R", 291: "Running", 308: "S", 330: "R"})
    phone.slice(WORKER, 201, 306, "Store.load")
    phone.states(BINDER, {394: "Running", 400: "D", 410: "R", 412: "Running", 426: "S"})
    phone.slice(BINDER, 397, 423, "AIDL::java::IPackageManager::getPackageInfo::server")

    phone.slice(APP, 480, 520, "Choreographer#doFrame 7")
    phone.slice(RENDER, 510, 560, "DrawFrames 7")
    phone.app_frame(APP, 7, expected=(478, 494), actual=(479, 570), jank=APP_LATE)
    phone.display_frame(1007, 575, 590)
    phone.slice(APP, 710, 714, "Choreographer#doFrame 8")
    phone.slice(RENDER, 713, 718, "DrawFrames 8")
    phone.app_frame(APP, 8, expected=(710, 726), actual=(710, 720))
    phone.display_frame(1008, 730, 800)
    return phone.trace()


def start_process(phone, pid, name, ts, component):
    """It takes 40 ms."""
    phone.process(pid, name, uid=10000 + pid, threads={pid + 1: "HeapTaskDaemon"})
    phone.slice(MANAGER, ts, ts + 5, f"Start proc: {name}")
    phone.slice(pid, ts + 10, ts + 30, "bindApplication")
    phone.slice(pid, ts + 32, ts + 40, component)


def collect(phone, pid, ts, name, freed_mb):
    """It takes 10 ms, of which 6 are on a CPU."""
    phone.counter(pid, "Heap size (KB)", {ts - 1: 20_000 + freed_mb * 1000, ts + 10: 20_000})
    phone.slice(pid + 1, ts, ts + 10, name)
    phone.states(
        pid + 1, {ts - 1: "Running", ts + 2: "IO", ts + 5: "R", ts + 6: "Running", ts + 11: "S"}
    )


def boot(unlocked=True):
    """System UI starts before the user is unlocked at 500 ms, and the launcher after."""
    phone = Device(sdk=34, unit=MS)
    phone.thread(MANAGER, SYSTEM_SERVER, "ActivityManager")
    phone.states(SYSTEM_SERVER, {10: "Running", 40: "D", 60: "R", 61: "Running", 90: "S"})
    start_process(phone, 400, "com.android.systemui", 100, "performCreate:Shade")
    collect(phone, 400, 200, "Background young concurrent copying GC", 6)
    phone.oom_scores(400, {120: -800})
    if unlocked:
        phone.slice(MANAGER, 500, 501, "broadcast android.intent.action.USER_UNLOCKED")
    start_process(
        phone,
        500,
        "com.google.android.apps.nexuslauncher",
        600,
        "broadcastReceiveComp:BOOT_COMPLETED",
    )
    phone.span(500, 610, 860, "LauncherColdStartup")
    collect(phone, 500, 700, "Explicit concurrent mark compact GC", 12)
    collect(phone, 500, 800, "Alloc concurrent copying GC", 18)
    phone.slice(MANAGER, 615, 619, "updateOomAdj_processBegin")
    phone.slice(MANAGER, 895, 897, "updateOomAdj_activityChange")
    phone.oom_scores(500, {620: 0, 900: 600})
    phone.instant(MANAGER, 1000, "idle")
    return phone.trace()


SHOW_MAP = " 100 80 60 1 2 3 4 5 6 7 8 9 10 11 12 2"
BUG_REPORT = f"""\
========================================================
== dumpstate: 2024-01-02 10:00:00
========================================================
------ SYSTEM LOG (logcat -v threadtime) ------
--------- beginning of main
12-31 23:59:59.500  1000   100   101 W ActivityManager: Slow operation: 80ms
01-02 09:00:00.000  root     1     1 I init    : ready
------ 0.100s was the duration of 'SYSTEM LOG' ------
------ SHOW MAP 200: com.example.app (showmap -q 200) ------
 virtual                     shared   shared  private  private
{SHOW_MAP} [anon:dalvik-main space]
{SHOW_MAP} TOTAL
------ DUMPSYS (/system/bin/dumpsys) ------
-------------------------------------------------------------------------------
DUMP OF SERVICE alarm:
  nowRTC=1704186000000=2024-01-02 10:00:00.000 nowELAPSED=5
--------- 0.010s was the duration of dumpsys alarm, ending at: 2024-01-02 10:00:00
------ CHECKIN BATTERYSTATS (/system/bin/dumpsys batterystats -c) ------
9,0,i,vers,36,214,A,B
9,hsp,0,10123,"com.example.app"
9,hsp,1,1000,"*alarm*"
9,h,0:RESET:TIME:1704180000000
9,h,0,Bl=90,Bs=d,Bp=n,Bv=4100,Bcc=3000,+S,Pcn=lte,+Etp=0
9,h,2000,+w=1,-Etp=0,-S
9,h,500,-w=1,Bs=c,Bp=w
"""

FILES = {"launch.pftrace": launch, "boot.pftrace": boot, "bugreport.txt": BUG_REPORT.encode}
