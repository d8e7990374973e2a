// Runs one task with mesos-go's v1 client, in protobuf. Usage: go-v1 HOST:PORT
package main

import (
	"context"
	"log"
	"os"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli/httpsched"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func launch(offer mesos.Offer) *scheduler.Call {
	command := "true"
	task := mesos.TaskInfo{
		Name:      "client",
		TaskID:    mesos.TaskID{Value: "client"},
		AgentID:   offer.AgentID,
		Command:   &mesos.CommandInfo{Value: &command},
		Resources: mesos.Resources{resources.NewCPUs(3).Resource, resources.NewMemory(64).Resource},
	}
	return calls.Accept(calls.OfferOperations{calls.OpLaunch(task)}.WithOffers(offer.ID))
}

func main() {
	ctx := context.Background()
	caller := httpsched.NewCaller(httpcli.New(httpcli.Endpoint("http://" + os.Args[1] + "/api/v1/scheduler")))
	stream, err := caller.Call(ctx, calls.Subscribe(&mesos.FrameworkInfo{Name: "client", User: "nobody"}))
	check(err)

	id, launched := "", false
	send := func(call *scheduler.Call) { check(calls.CallNoData(ctx, caller, call.With(calls.Framework(id)))) }
	for {
		var event scheduler.Event
		check(stream.Decode(&event))
		switch event.GetType() {
		case scheduler.Event_SUBSCRIBED:
			id = event.Subscribed.FrameworkID.Value
		case scheduler.Event_OFFERS:
			if !launched {
				launched = true
				send(launch(event.Offers.Offers[0]))
			}
		case scheduler.Event_UPDATE:
			status := event.Update.Status
			switch status.GetState() {
			case mesos.TASK_STARTING, mesos.TASK_RUNNING:
				send(calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID))
			case mesos.TASK_FINISHED:
				return
			default:
				log.Fatal(status.String())
			}
		case scheduler.Event_ERROR:
			log.Fatal(event.Error.Message)
		}
	}
}
