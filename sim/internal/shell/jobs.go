package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// A job is a pipeline that was started with "&".
type job struct {
	number    int
	processes []*kernel.Process
	parentPID int
	text      string
	isShrunk  bool // see shrinkFinishedJobs
}

func (j *job) last() *kernel.Process { return j.processes[len(j.processes)-1] }

func isRunning(p *kernel.Process) bool { return p.Context().Err() == nil }

func (j *job) isDone() bool { return !slices.ContainsFunc(j.processes, isRunning) }

func (s *shell) startJob(statement *syntax.Stmt) {
	processes := s.startPipeline(stagesOf(statement), true)
	if s.jump != noJump {
		return
	}
	s.shrinkFinishedJobs()
	if len(s.jobs) >= maxFinishedJobs+kernel.MaxProcesses {
		s.forget(s.jobs[slices.IndexFunc(s.jobs, (*job).isDone)])
	}
	started := &job{number: 1, processes: processes, parentPID: s.p.PID}
	if len(s.jobs) > 0 {
		started.number = s.jobs[len(s.jobs)-1].number + 1
	}
	if s.options[optionMonitor] || s.dialect == bash {
		started.text = fmt.Sprintf("%.200s", strings.TrimRight(s.source.textOf(statement), " &"))
	}
	s.jobs = append(s.jobs, started)
	s.lastJobPID, s.status = started.last().PID, 0
	if s.isPrompting && s.dialect == bash {
		s.p.Eprintf("[%d] %d\n", started.number, s.lastJobPID)
	}
}

// shrinkFinishedJobs frees the memory of processes that have ended, because it counts toward no limit.
func (s *shell) shrinkFinishedJobs() {
	for i, j := range s.jobs {
		if j.isShrunk || !j.isDone() {
			continue
		}
		shrunk := *j // a copy, because subshells share the job
		shrunk.processes, shrunk.isShrunk = nil, true
		for _, process := range j.processes {
			shrunk.processes = append(shrunk.processes, process.Zombie())
		}
		s.jobs[i] = &shrunk
	}
}

// detach keeps a background process from taking the input, and the Ctrl-C, that are meant for the foreground.
func (s *shell) detach(readsInput, hasOwnGroup bool) {
	if !hasOwnGroup {
		s.p.Notify(nil, kernel.SIGINT, kernel.SIGQUIT)
	}
	if !readsInput {
		return
	}
	if null, err := s.p.Open("/dev/null"); err == nil {
		moveTo(null, 0)
	}
}

func (s *shell) forget(finished *job) {
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j == finished })
}

// findJob returns the job for %1, %% or a PID, or nil.
func (s *shell) findJob(name string) *job {
	for i, j := range slices.Backward(s.jobs) {
		isNamed := slices.Contains([]string{"%", "%%", "%+", "%" + strconv.Itoa(j.number)}, name)
		hasPID := slices.ContainsFunc(j.processes, func(p *kernel.Process) bool { return strconv.Itoa(p.PID) == name })
		if isNamed || hasPID || (name == "%-" && i == len(s.jobs)-2) {
			return j
		}
	}
	return nil
}

func (s *shell) failToFindJob(name string) int {
	return s.complain(2, byDialect(s, "%s: no such job", "No such job: %s", "%s: no such job"), name)
}

// wait waits for some jobs, or for all. A signal that has a trap ends the waiting.
func (s *shell) wait(args []string) int {
	flags, operands := s.parseFlags(args, byDialect(s, "n", "", "n"))
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j.parentPID != s.p.PID })
	if flags.has('n') {
		return s.waitForAny(operands)
	}
	for len(operands) == 0 && len(s.jobs) > 0 && s.jump == noJump {
		next := s.jobs[0]
		if status, isDone := s.waitFor(next); !isDone {
			return status
		}
		s.forget(next)
	}
	status := 0
	for _, name := range operands {
		j := s.findJob(name)
		switch {
		case j != nil:
			var isDone bool
			if status, isDone = s.waitFor(j); !isDone {
				return status
			}
			if s.dialect != bash {
				s.reportSignal(j.last())
			}
		case strings.HasPrefix(name, "%"):
			return s.failToFindJob(name)
		case !isNumber(name):
			return s.complain(2, "Illegal number: %s", name)
		default:
			status = 127
		}
	}
	return status
}

// waitFor returns the exit code of a job, or that for a signal if one arrives first.
func (s *shell) waitFor(j *job) (status int, isDone bool) {
	for _, process := range j.processes {
		select {
		case <-process.Done():
		case <-s.p.Context().Done():
		case signal := <-s.signals:
			s.queueSignal(signal)
			return signal.ExitCode(), false
		}
		if code := s.p.Wait(process); code != 0 || !s.options[optionPipeFail] {
			status = code
		}
	}
	return status, true
}

// waitForAny is "wait -n".
func (s *shell) waitForAny(names []string) int {
	candidates := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return s.findJob(name) == j })
	})
	if len(candidates) == 0 {
		return 127
	}
	finished, stop := make(chan *job, len(candidates)), make(chan struct{})
	defer close(stop)
	for _, j := range candidates {
		s.p.Go(func() {
			select {
			case <-j.last().Done():
				finished <- j
			case <-stop:
			}
		})
	}
	select {
	case j := <-finished:
		s.forget(j)
		return s.p.Wait(j.last())
	case signal := <-s.signals:
		s.queueSignal(signal)
		return signal.ExitCode()
	case <-s.p.Context().Done():
		return 0
	}
}

// listJobs is the builtin jobs.
func (s *shell) listJobs(args []string) int {
	flags, operands := s.parseFlags(args, "lp")
	if len(operands) > 0 {
		return s.notSimulated("jobs with an argument")
	}
	jobs := slices.Clone(s.jobs)
	if s.dialect != bash {
		slices.Reverse(jobs)
	}
	for _, j := range jobs {
		if flags.has('p') {
			s.p.Printf("%d\n", j.processes[0].PID)
		} else {
			s.p.Print(s.describeJob(j, flags.has('l')))
		}
	}
	if !flags.has('p') {
		s.jobs = slices.DeleteFunc(s.jobs, (*job).isDone)
	}
	return 0
}

// describeJob returns a line such as "[1]+  Running   sleep 100".
func (s *shell) describeJob(j *job, withPID bool) string {
	state, text := "Running", j.text+byDialect(s, "", "", " &")
	if j.isDone() {
		state, text = "Done", j.text
		<-j.last().Done()
		if signal := j.last().KilledBy(); signal != 0 {
			state = describeSignal(signal)
		} else if code := j.last().ExitCode(); code != 0 {
			state = fmt.Sprintf(byDialect(s, "Done(%d)", "Done(%d)", "Exit %d"), code)
		}
	}
	if withPID {
		state = fmt.Sprintf("%d %s", j.processes[0].PID, state)
	}
	mark := "+- "[min(len(s.jobs)-1-slices.Index(s.jobs, j), 2)]
	start := fmt.Sprintf(byDialect(s, "[%d]%c  %s", "[%d] %c %s", "[%d]%c  %s"), j.number, mark, state)
	return fmt.Sprintf("%-*s%s\n", byDialect(s, 33, 33, 30), start, text)
}
