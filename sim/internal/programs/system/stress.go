package system

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// A workload is what stress or stress-ng is asked to do. Each worker is a process.
type workload struct {
	cpuWorkers, vmWorkers int
	cpuLoad               int64         // in percent
	vmBytes               int64         // for each worker
	vmHang                time.Duration // how long a worker sleeps after it has written to its memory
	timeout               time.Duration
	isVerbose             bool
}

// bytesPerCPUSecond is how fast a worker writes to new memory.
const bytesPerCPUSecond = 2 << 30

func stress(p *kernel.Process) int {
	line := getopt.Parse(p, "c,cpu= m,vm= vm-bytes= vm-hang= vm-keep t,timeout= q,quiet v,verbose")
	fail := func(format string, args ...any) {
		p.Eprintf("stress: FAIL: [%d] %s\n", p.PID, fmt.Sprintf(format, args...))
		p.Exit(1)
	}
	load := parseWorkload(line, fail)
	for _, kind := range []struct{ flag, name string }{{"c", "cpu"}, {"m", "vm"}} {
		if line.Value(kind.flag, "") == "0" {
			fail("invalid number of %s hogs: 0", kind.name)
		}
	}
	if load.cpuWorkers+load.vmWorkers == 0 {
		p.Print("Usage: stress [OPTION [ARG]] ...\n")
		return 0
	}
	info := func(format string, args ...any) {
		if !line.Has("q") {
			p.Printf("stress: info: [%d] %s\n", p.PID, fmt.Sprintf(format, args...))
		}
	}
	load.isVerbose = line.Has("v")
	info("dispatching hogs: %d cpu, 0 io, %d vm, 0 hdd", load.cpuWorkers, load.vmWorkers)
	started := time.Now()
	if err := load.run(p); err != nil {
		fail("%v", err)
	}
	info("successful run completed in %ds", int(time.Since(started).Seconds()))
	return 0
}

// stressNG differs from stress in small ways. 0 workers means one for each CPU, the workers share --vm-bytes, and SIGTERM
// ends the run.
func stressNG(p *kernel.Process) int {
	line := getopt.Parse(p, "c,cpu= l,cpu-load= m,vm= vm-bytes= vm-hang= vm-keep t,timeout= q,quiet")
	if strings.HasSuffix(line.Value("vm-bytes", ""), "%") {
		return p.NotSimulated("stress-ng --vm-bytes with a percentage")
	}
	load := parseWorkload(line, func(format string, args ...any) { p.Exit(p.Fail(1, format, args...)) })
	if line.Value("c", "") == "0" {
		load.cpuWorkers = p.Container.Node.CPUs()
	}
	if line.Value("m", "") == "0" {
		load.vmWorkers = p.Container.Node.CPUs()
	}
	var stressors []string
	if load.cpuWorkers > 0 {
		stressors = append(stressors, fmt.Sprint(load.cpuWorkers, " cpu"))
	}
	if load.vmWorkers > 0 {
		stressors = append(stressors, fmt.Sprint(load.vmWorkers, " vm"))
	}
	if len(stressors) == 0 {
		return p.Fail(1, "error: [%d] No stress workers invoked", p.PID)
	}
	load.vmBytes /= int64(max(load.vmWorkers, 1))
	info := func(format string, args ...any) {
		if !line.Has("q") {
			p.Eprintf("stress-ng: info:  [%d] %s\n", p.PID, fmt.Sprintf(format, args...))
		}
	}
	info("dispatching hogs: %s", strings.Join(stressors, ", "))
	started := time.Now()
	if err := load.run(p, kernel.SIGTERM, kernel.SIGINT); err != nil {
		return p.Fail(2, "error: [%d] %v", p.PID, err)
	}
	info("successful run completed in %.2fs", time.Since(started).Seconds())
	return 0
}

// parseWorkload reads the flags that stress and stress-ng share. fail must not return.
func parseWorkload(line getopt.CommandLine, fail func(format string, args ...any)) workload {
	if len(line.Operands) > 0 {
		fail("unrecognized option: %s", line.Operands[0])
	}
	sizeUnits := map[string]int64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
	timeUnits := map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
	number := func(flag, fallback string, units map[string]int64) int64 {
		text := line.Value(flag, fallback)
		suffix := strings.TrimLeft(text, "0123456789")
		unit := units[strings.ToLower(suffix)]
		if unit == 0 {
			fail("unrecognized suffix: %s", suffix[len(suffix)-1:])
		}
		count, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
		if err != nil || count > (1<<50)/unit {
			fail("invalid number: %s", text)
		}
		return count * unit
	}
	duration := func(flag string) time.Duration { // 0 stands for no limit
		if seconds := number(flag, "0", timeUnits); seconds > 0 && float64(seconds) < forever.Seconds() {
			return time.Duration(seconds) * time.Second
		}
		return forever
	}
	load := workload{
		cpuWorkers: int(number("c", "0", sizeUnits)),
		vmWorkers:  int(number("m", "0", sizeUnits)),
		cpuLoad:    min(number("l", "100", sizeUnits), 100),
		vmBytes:    number("vm-bytes", "256M", sizeUnits),
		timeout:    duration("t"),
	}
	if line.Has("vm-hang") {
		load.vmHang = duration("vm-hang")
	}
	return load
}

// run starts the workers, and stops them when the time is over or one of the signals arrives.
func (w workload) run(p *kernel.Process, signals ...kernel.Signal) error {
	stop := make(chan kernel.Signal, 1)
	p.Notify(stop, signals...)
	exited := make(chan *kernel.Process, 1)
	var workers []*kernel.Process
	defer func() {
		for _, worker := range workers {
			_ = p.Kill(worker.PID, kernel.SIGKILL)
		}
	}()
	for i := range w.cpuWorkers + w.vmWorkers {
		main := func(worker *kernel.Process) int { return w.work(worker, i < w.cpuWorkers) }
		worker, err := p.Start(kernel.Command{Args: p.Args, Main: main, Background: true})
		if err != nil {
			return fmt.Errorf("fork failed: %w", err)
		}
		workers = append(workers, worker)
		if w.isVerbose && i < w.cpuWorkers {
			p.Printf("stress: dbug: [%d] --> hogcpu worker %d [%d] forked\n", p.PID, w.cpuWorkers-i, worker.PID)
		} else if w.isVerbose {
			p.Printf("stress: dbug: [%d] --> hogvm worker %d [%d] forked\n", p.PID, w.cpuWorkers+w.vmWorkers-i, worker.PID)
		}
		p.Go(func() {
			p.Wait(worker)
			select {
			case exited <- worker:
			default:
			}
		})
	}
	select {
	case worker := <-exited:
		return fmt.Errorf("<-- worker %d got signal %d", worker.PID, worker.KilledBy())
	case <-time.After(w.timeout):
	case <-stop:
	case <-p.Context().Done():
	}
	return nil
}

// work is the program of a worker. It ends by itself a little after the timeout, in case its parent has been killed.
func (w workload) work(p *kernel.Process, usesCPU bool) int {
	p.Go(func() {
		p.Sleep(w.timeout + time.Second)
		p.Exit(0)
	})
	if usesCPU {
		return w.useCPU(p)
	}
	return w.useMemory(p)
}

func (w workload) useCPU(p *kernel.Process) int {
	for {
		p.Compute(time.Duration(w.cpuLoad) * time.Millisecond)
		p.Sleep(time.Duration(100-w.cpuLoad) * time.Millisecond)
	}
}

// useMemory writes to its memory again and again, so without --vm-hang it keeps a CPU busy too.
func (w workload) useMemory(p *kernel.Process) int {
	p.Allocate(w.vmBytes)
	for {
		p.Compute(max(time.Duration(float64(w.vmBytes)/bytesPerCPUSecond*float64(time.Second)), 10*time.Millisecond))
		p.Sleep(w.vmHang)
	}
}
