-- Tells the kernel's threads from the others.

CREATE PERFETTO TABLE _kernel_threads(utid LONG) AS
SELECT utid FROM linux_kernel_threads WHERE _is_linux_machine(machine_id);

CREATE PERFETTO TABLE _threads_with_kernel_flag(
  LIKE thread(id, utid, upid, tid, name, is_main_thread, is_idle, machine_id),
  is_kernel_thread BOOL
) AS
SELECT id, utid, upid, tid, name, is_main_thread, is_idle, machine_id, utid IN _kernel_threads
FROM thread;
