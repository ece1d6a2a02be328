// How finalizers bear on the end of a process. Each case watches a child that plays a scene.
using System.Diagnostics;

namespace Scenes
{
    static class Exit
    {
        public static void ReturnWhileAFinalizerReadsInput()
        {
            Finalizable.BlockTheThread(() => Console.ReadLine());
            Console.WriteLine("returning");
        }

        public static void ReturnWithFinalizableObjects()
        {
            GCHandle.Alloc(new Finalizable(_ => Console.WriteLine("live")));
            Finalizable.Dead(_ => Console.WriteLine("dead"));
        }

        public static void ThrowInAFinalizer()
        {
            Finalizable.Dead(_ => throw new InvalidOperationException("from a finalizer"));
            CollectAndFinalize();
        }
    }
}

namespace Semantics
{
    static class Exit
    {
        const int AbortedStatus = 134;

        static Process Play(Action scene)
        {
            var command = Runner.CommandFor(Runner.NameOf(scene.Method));
            command.RedirectStandardInput = command.RedirectStandardOutput = command.RedirectStandardError = true;
            return Process.Start(command);
        }

        static int StatusOf(Process child)
        {
            That(child.WaitForExit(Patience));
            return child.ExitCode;
        }

        [Alone]
        public static void ABlockedFinalizerKeepsTheProcessFromExiting()
        {
            using var child = Play(Scenes.Exit.ReturnWhileAFinalizerReadsInput);
            Equal("returning", child.StandardOutput.ReadLine());
            That(!child.WaitForExit(Moment));
            child.StandardInput.Close();
            Equal(0, StatusOf(child));
        }

        [Alone]
        public static void NoFinalizerRunsAtExit()
        {
            using var child = Play(Scenes.Exit.ReturnWithFinalizableObjects);
            Equal("", child.StandardOutput.ReadToEnd());
            Equal(0, StatusOf(child));
        }

        [Alone]
        public static void AFinalizerThatThrowsAbortsTheProcess()
        {
            using var child = Play(Scenes.Exit.ThrowInAFinalizer);
            That(child.StandardError.ReadToEnd().Contains("from a finalizer"));
            Equal(AbortedStatus, StatusOf(child));
        }
    }
}
