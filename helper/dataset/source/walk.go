package source

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
)

// ErrEnough, returned by a Step, ends a walk early and without error.
var ErrEnough = errors.New("enough rows")

// Step consumes a batch, which it may alter but not keep.
type Step func(*Batch) error

// Workers is how many goroutines share the work on one table.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Walk passes every batch of the given columns through the steps. Each step
// sees the batches one at a time and in file order, so results do not depend on
// scheduling; different steps run at once on different batches.
func Walk(ctx context.Context, src Source, columns []int, steps ...Step) error {
	pass, err := src.Scan(columns)
	if err != nil {
		return err
	}
	defer pass.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &walk{ctx: ctx, stop: stop, columns: len(columns), steps: steps, turns: make([]turnstile, len(steps)+1)}
	for i := range w.turns {
		w.turns[i].changed.L = &w.turns[i].mutex
	}
	var workers sync.WaitGroup
	for range Workers() {
		reader := pass.NewReader()
		workers.Go(func() { w.work(reader) })
	}
	workers.Wait()
	if err := context.Cause(ctx); !errors.Is(err, ErrEnough) {
		return err
	}
	return nil
}

type walk struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	columns int
	steps   []Step
	turns   []turnstile // one for errors, then one for each step

	claiming sync.Mutex
	claimed  int
	ended    bool
}

func (w *walk) work(reader Reader) {
	var batch Batch
	for {
		number, found, err := w.claim(reader)
		if !found && err == nil {
			return
		}
		if err == nil {
			batch.reset(w.columns)
			err = Contain(func() error { return reader.Decode(&batch) })
		}
		// Errors also take turns, so that the file's first one is reported.
		w.inTurn(0, number, func() error { return err })
		for i, step := range w.steps {
			w.inTurn(i+1, number, func() error { return step(&batch) })
		}
	}
}

func (w *walk) claim(reader Reader) (number int, found bool, err error) {
	w.claiming.Lock()
	defer w.claiming.Unlock()
	if w.ended || w.ctx.Err() != nil {
		return 0, false, nil
	}
	err = Contain(func() error {
		found, err = reader.Claim()
		return err
	})
	w.ended = !found || err != nil
	w.claimed++
	return w.claimed - 1, found, err
}

// turnstile admits batches in the order of their numbers.
type turnstile struct {
	mutex   sync.Mutex
	changed sync.Cond
	next    int
}

func (w *walk) inTurn(turn, number int, action func() error) {
	t := &w.turns[turn]
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for t.next != number {
		t.changed.Wait()
	}
	if w.ctx.Err() == nil {
		if err := Contain(action); err != nil {
			w.stop(err)
		}
	}
	t.next++
	t.changed.Broadcast()
}

// ErrFault marks a panic in a reader, which is a fault of statamcp's.
var ErrFault = errors.New("statamcp has a fault in reading this file; please report it")

// Contain keeps a panic on a goroutine of ours from ending a server that has
// other calls in flight.
func Contain(action func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrFault, cause)
		}
	}()
	return action()
}
