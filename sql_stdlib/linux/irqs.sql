-- Interrupt handlers.

-- Each run of the handler of a hardware interrupt.
CREATE PERFETTO VIEW linux_hard_irqs(
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted; -1 if it never ended.
  dur DURATION,
  -- The interrupt's name.
  name STRING,
  -- The slice.
  id LONG,
  -- The slice that directly encloses it.
  parent_id LONG
) AS
SELECT ts, dur, name, id, parent_id
FROM slice
WHERE track_id IN (SELECT id FROM track WHERE type = 'cpu_irq');

-- Each run of a softirq.
CREATE PERFETTO VIEW linux_soft_irqs(LIKE linux_hard_irqs(ts, dur, name, id)) AS
SELECT ts, dur, name, id
FROM slice
WHERE track_id IN (SELECT id FROM track WHERE type = 'cpu_softirq');

-- The rows of linux_hard_irqs and of linux_soft_irqs.
CREATE PERFETTO VIEW linux_irqs(
  LIKE linux_soft_irqs,
  -- The slice that encloses a hardware interrupt.
  parent_id LONG,
  -- 1 for a softirq.
  is_soft_irq BOOL
) AS
SELECT *, 0 FROM linux_hard_irqs
UNION ALL
SELECT *, NULL, 1 FROM linux_soft_irqs;

-- The names of interrupts, by number.
CREATE PERFETTO VIEW linux_interrupt_mapping(
  -- The entry.
  id LONG,
  -- The interrupt's number.
  irq_id LONG,
  -- Its name in /proc/interrupts.
  name STRING,
  -- The machine.
  machine_id LONG
) AS
SELECT id, irq_id, name, machine_id FROM _interrupt_mapping;
