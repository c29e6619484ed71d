package main

import (
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

// More than the benchmark has callers, so no call starts a goroutine and grows its stack.
const streamWorkers = 32

// Parses nothing, and sends bytes that are already encoded.
type cannedCodec struct{ reply mem.BufferSlice }

func (c cannedCodec) Marshal(any) (mem.BufferSlice, error) { return c.reply, nil }
func (cannedCodec) Unmarshal(mem.BufferSlice, any) error   { return nil }
func (cannedCodec) Name() string                           { return "proto" }

func serveBare(reply []byte) {
	// Windows of a fixed size spare it the pings with which gRPC would measure the link.
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(cannedCodec{mem.BufferSlice{mem.SliceBuffer(reply)}}),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(1<<20),
		grpc.StaticConnWindowSize(1<<20))
	readRows := func(_ any, stream grpc.ServerStream) error {
		if err := stream.RecvMsg(nil); err != nil {
			return err
		}
		return stream.SendMsg(struct{}{}) // For nil, gRPC would not ask the codec.
	}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "google.bigtable.v2.Bigtable",
		Streams:     []grpc.StreamDesc{{StreamName: "ReadRows", Handler: readRows, ServerStreams: true}},
	}, nil)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	check(server.Serve(listener))
}
