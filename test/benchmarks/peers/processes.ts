import { spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { classPathOf } from '../../services/kafka-broker.ts';
import { stopProcess } from '../../services/servers.ts';

/** Every compiler, and the collector with the highest throughput. */
export const AT_FULL_SPEED = ['-Xmx2g', '-XX:+UseParallelGC'];

const TICKS_PER_SECOND = 100;

/** One of the Java programs beside this file, which is told what to do on its standard input. */
export function startProgram(name, folders, args, logFolder) {
  const log = join(logFolder, `${name}.log`);
  const child = spawn('java', [...AT_FULL_SPEED, '-cp', classPathOf([...folders, 'peers']), name, ...args], {
    stdio: ['pipe', 'pipe', openSync(log, 'a')],
    env: { ...process.env, TZ: 'UTC' },
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    pid: child.pid,
    stdin: child.stdin,
    async nextLine() {
      const { value } = await lines.next();
      if (value === undefined)
        throw new Error(`${name} has ended:\n${readFileSync(log, 'utf8').slice(-3000)}`);
      return value;
    },
    stop: () => stopProcess(child, 'SIGKILL'),
  };
}

/** The CPU of these processes so far, and the peak memory of the largest. */
export function usageOf(pids) {
  const read = (pid, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  const ticks = pids.flatMap((pid) => read(pid, 'stat').split(') ')[1].split(' ').slice(11, 13));
  return {
    cpuSeconds: ticks.reduce((total, own) => total + Number(own), 0) / TICKS_PER_SECOND,
    peakMb: Math.max(...pids.map((pid) => /VmHWM:\s*(\d+)/.exec(read(pid, 'status'))[1] / 1024)),
  };
}
