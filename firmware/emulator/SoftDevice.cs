namespace Antmicro.Renode.Peripherals.Hfedsl
{
    using System;
    using System.Collections.Generic;
    using System.Linq;

    // Stands in for S140, which may run only on Nordic's chips. It serves the calls for clocks,
    // flash and randomness itself, and passes those for BLE on to the host, if that listens.
    public class SoftDevice : Peripheral
    {
        public bool IsEnabled { get; private set; }
        public Line Radio { get; set; }

        public void Signal()
        {
            IRQ.Set(true);
            IRQ.Set(false);
            signalled = true;
            Board.Wake();
        }

        public bool TakeSignal()
        {
            var was = signalled;
            signalled = false;
            return was;
        }

        public void OnCall()
        {
            var frame = Board.Cpu.SP.RawValue;
            var words = Enumerable.Range(0, 7).Select(i => Board.Bus.ReadDoubleWord(frame + 4 * (ulong)i)).ToArray();
            var call = Board.Bus.ReadByte(words[6] - 2);
            Board.Bus.WriteDoubleWord(frame, call < FirstBleCall ? Serve(call, words) : Forward(call, words));
        }

        protected override void OnReset()
        {
            (IsEnabled, signalled) = (false, false);
            events.Clear();
        }

        private uint Forward(byte call, uint[] arguments) => Radio == null ? NotSupported
            : uint.Parse(Radio.Ask($"{call} {string.Join(' ', arguments[..4])}"));

        private uint Serve(byte call, uint[] arguments)
        {
            lock(Board.Gate)
            {
                Require(IsEnabled != (call == Enable), $"made call 0x{call:X} out of order");
                var nvmc = Board.Find<Nvmc>();
                switch(call)
                {
                case Enable:
                    IsEnabled = true;
                    return 0;
                case AppEvtWait:  // The handler in flash does the waiting.
                case HfclkRequest:
                    return 0;
                case RandVectorGet:
                    var bytes = Enumerable.Range(0, (int)arguments[1]).Select(_ => Board.Find<Rng>().Take());
                    Board.Bus.WriteBytes(bytes.ToArray(), InRam(arguments[0]));
                    return 0;
                case FlashPageErase:
                    return UseFlash(() => nvmc.Erase(4096 * arguments[0]));
                case FlashWrite when (arguments[0] | arguments[1]) % 4 == 0 && arguments[2] - 1 < 1024:
                    return UseFlash(() => nvmc.Program(arguments[0], Board.Bus.ReadBytes(arguments[1], 4 * (int)arguments[2])));
                case EvtGet when events.TryDequeue(out var id):
                    Board.Bus.WriteDoubleWord(InRam(arguments[0]), id);
                    return 0;
                case EvtGet:
                    return NotFound;
                default:
                    return NotSupported;
                }
            }
        }

        // Every fifth finds no gap between radio events, and must be tried again.
        private uint UseFlash(Action operation)
        {
            var fails = ++flashRequests % 5 == 0;
            if(!fails)
            {
                operation();
            }
            events.Enqueue(fails ? FlashFailed : FlashSucceeded);
            Signal();
            return 0;
        }

        private readonly Queue<uint> events = new();
        private bool signalled;
        private long flashRequests;

        private const byte Enable = 0x10, FlashPageErase = 0x28, FlashWrite = 0x29, RandVectorGet = 0x31,
            AppEvtWait = 0x41, HfclkRequest = 0x42, EvtGet = 0x4B, FirstBleCall = 0x60;
        private const uint NotFound = 5, NotSupported = 6, FlashSucceeded = 2, FlashFailed = 3;
    }
}
