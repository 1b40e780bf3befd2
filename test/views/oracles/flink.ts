import { startProgram } from '../../benchmarks/peers/processes.ts';

/** Flink SQL in one JVM, which test/benchmarks/install.sh has built. */
export function startFlink(settings, logFolder) {
  const program = startProgram(
    'FlinkAnswers',
    ['flink'],
    Object.entries(settings).map(([name, value]) => `${name}=${value}`),
    logFolder,
  );
  return {
    pid: program.pid,
    stop: program.stop,
    async run(statement) {
      program.stdin.write(`${statement.replace(/\s+/g, ' ').trim()}\n`);
      const answer = await program.nextLine();
      if (answer.startsWith('failed ')) throw new Error(`Flink ${answer}\n${statement}`);
      return answer;
    },
  };
}
