namespace Antmicro.Renode.Peripherals.Hfedsl
{
    using System;
    using System.IO;
    using System.Threading;

    // UARTE with EasyDMA, wired straight to a pty: Renode's terminals move one byte at a time.
    // The line has no baud rate. It hands over a block, then waits until RXDRDY is cleared.
    public class Uarte : Peripheral
    {
        public void Connect(int descriptor)
        {
            output = Line.Open(descriptor, FileAccess.Write);
            var input = Line.Open(descriptor, FileAccess.Read);
            Line.Listen(() =>
            {
                var block = new byte[BlockBytes];
                for(int count; (count = input.Read(block)) > 0;)
                {
                    Receive(block, count);
                }
            });
        }

        protected override void OnReset() => rxLeft = 0;

        protected override void Write(long offset, uint value)
        {
            switch(offset)
            {
            case TasksStartRx when this[Enable] == Enabled: StartRx(); break;
            case TasksStartTx when this[Enable] == Enabled: Transmit(); break;
            }
            if(CanReceive && isWaiting)
            {
                Monitor.PulseAll(Board.Gate);
            }
        }

        private void Receive(byte[] block, int count)
        {
            lock(Board.Gate)
            {
                for(int done = 0, part; done < count; done += part)
                {
                    for(isWaiting = true; !CanReceive;)
                    {
                        Monitor.Wait(Board.Gate);
                    }
                    isWaiting = false;
                    part = Math.Min(count - done, rxLeft);
                    Board.Bus.WriteBytes(block[done..(done + part)], rxAddress);
                    rxAddress += (ulong)part;
                    rxLeft -= part;
                    for(var i = 0; i < part; i++)
                    {
                        Raise(EventsRxdRdy);
                    }
                    if(rxLeft == 0 && (this[Shorts] & EndRxStartRx) != 0)
                    {
                        StartRx();
                    }
                    UpdateInterrupt();
                    Board.Wake();
                }
            }
        }

        private void StartRx()
        {
            rxAddress = InRam(this[RxdPtr]);
            rxLeft = (int)this[RxdMaxCnt];
        }

        private void Transmit()
        {
            if(Board.HasPower)
            {
                var bytes = Board.Bus.ReadBytes(InRam(this[TxdPtr]), (int)this[TxdMaxCnt]);
                Line.Guard(() => output.Write(bytes));
            }
            Raise(EventsEndTx);
        }

        private bool CanReceive => rxLeft > 0 && this[EventsRxdRdy] == 0 && Board.HasPower;

        private FileStream output;
        private ulong rxAddress;
        private int rxLeft;
        private bool isWaiting;

        // A few blocks can be in the firmware's ring at once.
        private const int BlockBytes = 256;
        private const uint Enabled = 8, EndRxStartRx = 1 << 5;
        private const long TasksStartRx = 0x000, TasksStartTx = 0x008, EventsRxdRdy = 0x108,
            EventsEndTx = 0x120, Shorts = 0x200, Enable = 0x500, RxdPtr = 0x534, RxdMaxCnt = 0x538,
            TxdPtr = 0x544, TxdMaxCnt = 0x548;
    }
}
