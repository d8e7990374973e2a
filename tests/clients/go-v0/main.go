// Runs one task of 3 CPUs and 64 MB through mesos-go's v0 driver.
// Usage: go-v0 HOST:PORT [PRINCIPAL SECRET]
package main

import (
	"flag"
	"log"
	"net"

	"github.com/mesos/mesos-go/api/v0/auth"
	"github.com/mesos/mesos-go/api/v0/auth/sasl"
	_ "github.com/mesos/mesos-go/api/v0/auth/sasl/mech/crammd5"
	mesos "github.com/mesos/mesos-go/api/v0/mesosproto"
	"github.com/mesos/mesos-go/api/v0/mesosutil"
	"github.com/mesos/mesos-go/api/v0/scheduler"
	"golang.org/x/net/context"
)

type driver = scheduler.SchedulerDriver

// A callback that is not defined here would panic, and so fail the test.
type oneTask struct {
	scheduler.Scheduler
	launched bool
	finished chan struct{}
}

func text(value string) *string { return &value }

func (*oneTask) Registered(driver, *mesos.FrameworkID, *mesos.MasterInfo)    {}
func (*oneTask) ExecutorLost(driver, *mesos.ExecutorID, *mesos.SlaveID, int) {}
func (*oneTask) Error(_ driver, message string)                              { log.Fatal(message) }

func (s *oneTask) ResourceOffers(d driver, offers []*mesos.Offer) {
	for _, offer := range offers {
		if s.launched {
			d.DeclineOffer(offer.Id, &mesos.Filters{})
			continue
		}
		s.launched = true
		task := mesosutil.NewTaskInfo("client", mesosutil.NewTaskID("client"), offer.SlaveId, []*mesos.Resource{
			mesosutil.NewScalarResource("cpus", 3), mesosutil.NewScalarResource("mem", 64)})
		task.Command = mesosutil.NewCommandInfo("true")
		d.LaunchTasks([]*mesos.OfferID{offer.Id}, []*mesos.TaskInfo{task}, &mesos.Filters{})
	}
}

func (s *oneTask) StatusUpdate(_ driver, status *mesos.TaskStatus) {
	switch status.GetState() {
	case mesos.TaskState_TASK_STARTING, mesos.TaskState_TASK_RUNNING:
	case mesos.TaskState_TASK_FINISHED:
		close(s.finished)
	default:
		log.Fatal(status)
	}
}

func main() {
	flag.Set("logtostderr", "true")
	flag.Parse()
	loopback := net.IPv4(127, 0, 0, 1)
	job := &oneTask{finished: make(chan struct{})}
	config := scheduler.DriverConfig{
		Scheduler:        job,
		Framework:        &mesos.FrameworkInfo{User: text(""), Name: text("go-v0")},
		Master:           flag.Arg(0),
		BindingAddress:   loopback,
		HostnameOverride: loopback.String(),
	}
	if flag.NArg() == 3 {
		config.Credential = &mesos.Credential{Principal: text(flag.Arg(1)), Secret: text(flag.Arg(2))}
		config.WithAuthContext = func(parent context.Context) context.Context {
			return sasl.WithBindingAddress(auth.WithLoginProvider(parent, sasl.ProviderName), loopback)
		}
	}
	d, err := scheduler.NewMesosSchedulerDriver(config)
	if err == nil {
		_, err = d.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	<-job.finished
	d.Stop(false)
}
